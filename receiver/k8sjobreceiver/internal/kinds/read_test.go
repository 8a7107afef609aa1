package kinds

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// readSweep reads an object as an added kind that has the given expressions.
func readSweep(t *testing.T, expressions string, object *unstructured.Unstructured) Reading {
	t.Helper()
	catalogue := mustConfigure(t, fmt.Sprintf("[{group: example.com, kind: Sweep, %s}]", expressions))
	return kindNamed(catalogue, "Sweep.example.com").Read(object)
}

func TestFailingExpressionMeansUnknown(t *testing.T) {
	object := parseObject(t, `status: {word: soon, number: 7, list: [1, two]}`)
	for name, test := range map[string]struct {
		key, source, wantError string
	}{
		"missing field":    {"outcome", "status.phase", "no such key: phase"},
		"no outcome":       {"outcome", "status.word", `it gave "soon", not "completed"`},
		"running":          {"outcome", "'running'", `it gave "running"`},
		"no early outcome": {"early_outcome", "status.word", `it gave "soon", not "completed"`},
		"no bool":          {"suspended", "status.word", "it gave string, not a bool"},
		"no int":           {"expected_pods", "status.word", "it gave string, not an int"},
		"sum of words":     {"expected_pods", "status.list.sum()", "no such overload"},
		"sum of no list":   {"expected_pods", "status.number.sum()", "no such overload"},
		"overflow":         {"expected_pods", "[9223372036854775807, status.number].sum()", "overflow"},
		"no time":          {"start_time", "status.word", "must be an RFC 3339 time"},
		"a number":         {"start_time", "status.number", "not a time"},
	} {
		t.Run(name, func(t *testing.T) {
			reading := readSweep(t, fmt.Sprintf(`%s: %q, queue: "'still read'"`, test.key, test.source), object)
			assert.Equal(t, verdict{Queue: "still read"}, verdictOf(reading))
			assert.Len(t, reading.Errors, 1)
			assert.ErrorContains(t, reading.Errors[test.key], test.wantError)
		})
	}
}

func TestOutcomeStandsWhenItsDetailsFail(t *testing.T) {
	reading := readSweep(t, `outcome: "'failed'", reason: status.why, end_time: status.when`, parseObject(t, `status: {}`))
	assert.Equal(t, verdict{Outcome: record.Failed}, verdictOf(reading))
	assert.Len(t, reading.Errors, 2)
}

func TestValues(t *testing.T) {
	object := parseObject(t, `
apiVersion: example.com/v3
metadata: {labels: {queue: Night}}
status:
  nothing: null
  seconds: 1767607200
  conditions:
    - {type: Paused, status: "True"}
    - {type: Paused, status: "False"}
    - {type: Ready, status: "False"}
    - {type: Ready, status: "True", reason: Warm}
    - {type: Warm, status: "False"}
    - {type: Warm, status: Unknown}
    - no condition`)
	ten := time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC)
	for name, test := range map[string]struct {
		expressions string
		want        verdict
	}{
		"null is unknown, and no failure": {`outcome: status.nothing, expected_pods: status.nothing, start_time: status.nothing`, verdict{}},
		"a missing spec is empty":         {`expected_pods: "spec.?size.orValue(2)"`, verdict{Pods: 2}},
		"the last condition of a type":    {`suspended: "'Paused' in conditions", queue: conditions.Ready.reason`, verdict{Queue: "Warm"}},
		"conditions that are false":       {`queue: "false_conditions.map(name, name).join()"`, verdict{Queue: "Paused"}},
		"an early outcome":                {`early_outcome: "'failed'", reason: "'why'", expected_pods: "2"`, verdict{Early: record.Failed, Reason: "why", Pods: 2}},
		"an outcome hides an early one":   {`outcome: "'completed'", early_outcome: "'failed'", reason: "'why'"`, verdict{Outcome: record.Completed}},
		"version, metadata and strings":   {`queue: version + metadata.labels.queue.lowerAscii()`, verdict{Queue: "v3night"}},
		"a timestamp":                     {`start_time: timestamp(status.seconds)`, verdict{Start: ten}},
		"a time in another zone":          {`start_time: "'2026-01-05T12:00:00+02:00'"`, verdict{Start: ten}},
		"a negative size":                 {`expected_pods: "-3"`, verdict{}},
		"a huge size":                     {`expected_pods: "9223372036854775807"`, verdict{Pods: math.MaxInt32}},
	} {
		t.Run(name, func(t *testing.T) {
			reading := readSweep(t, test.expressions, object)
			assert.Empty(t, reading.Errors)
			assert.Equal(t, test.want, verdictOf(reading))
		})
	}
}

func withList(key string, length int, item any) *unstructured.Unstructured {
	list := make([]any, length)
	for i := range list {
		list[i] = item
	}
	return &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{key: list}}}
}

func TestCostLimitStopsARunawayExpression(t *testing.T) {
	for name, source := range map[string]string{
		"nested loops":  "spec.items.map(a, spec.items.map(b, spec.items.map(c, 1).sum()).sum()).sum()",
		"sum in a loop": "spec.items.map(a, spec.items.sum()).sum()",
	} {
		t.Run(name, func(t *testing.T) {
			expressions := fmt.Sprintf("expected_pods: %q", source)
			small := readSweep(t, expressions, withList("items", 3, int64(1)))
			require.Empty(t, small.Errors)
			assert.Positive(t, small.Status.ExpectedPods)

			large := readSweep(t, expressions, withList("items", 2000, int64(1)))
			assert.ErrorContains(t, large.Errors["expected_pods"], "cost limit exceeded")
			assert.Zero(t, large.Status.ExpectedPods)
		})
	}
}

func TestCostLimitLeavesRoomForALargeWorkload(t *testing.T) {
	group := map[string]any{"replicas": int64(2), "minReplicas": int64(1), "maxReplicas": int64(4), "numOfHosts": int64(4)}
	reading := kindNamed(mustConfigure(t, "[]"), "RayCluster.ray.io").Read(withList("workerGroupSpecs", 1000, group))
	assert.Empty(t, reading.Errors)
	assert.Equal(t, 8001, reading.Status.ExpectedPods)
}
