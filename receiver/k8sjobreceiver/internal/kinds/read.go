package kinds

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/google/cel-go/common/types"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Reading is what a kind's expressions say of one object.
type Reading struct {
	Status record.Status
	Queue  string
	// Errors has the error of each expression that failed, by its key. What it stood for is unknown.
	Errors map[string]error
}

// HasExpectedPods reports whether the kind has an expected_pods expression. If not, its parts give its size.
func (k *Kind) HasExpectedPods() bool { return k.rules.expectedPods.program != nil }

// Read evaluates the kind's expressions.
func (k *Kind) Read(object *unstructured.Unstructured) Reading {
	e := &evaluation{variables: variables(object)}
	status := record.Status{
		Outcome:   e.outcome(k.rules.outcome),
		Suspended: evaluate[bool](e, k.rules.suspended, "a bool"),
		StartTime: e.time(k.rules.startTime),
	}
	if status.Outcome == "" {
		status.EarlyOutcome = e.outcome(k.rules.earlyOutcome)
	}
	if outcome := cmp.Or(status.Outcome, status.EarlyOutcome); outcome != "" && outcome != record.Completed {
		status.Reason = record.Truncate(evaluate[string](e, k.rules.reason, "a string"))
	}
	if status.Active() {
		status.ExpectedPods = int(min(max(evaluate[int64](e, k.rules.expectedPods, "an int"), 0), math.MaxInt32))
	} else {
		status.End = e.time(k.rules.endTime)
	}
	queue := record.Truncate(evaluate[string](e, k.rules.queue, "a string"))
	return Reading{Status: status, Queue: queue, Errors: e.failures}
}

func variables(object *unstructured.Unstructured) map[string]any {
	conditions, falseConditions := map[string]any{}, map[string]any{}
	all := map[string]any{"version": object.GroupVersionKind().Version, "conditions": conditions, "false_conditions": falseConditions}
	for _, name := range []string{"metadata", "spec", "status"} {
		if all[name] = object.Object[name]; all[name] == nil {
			all[name] = map[string]any{}
		}
	}
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, "status", "conditions")
	list, _ := field.([]any)
	for _, item := range list {
		condition, _ := item.(map[string]any)
		name, _ := condition["type"].(string)
		// Some controllers append in place of updating, so the last entry of a type counts.
		delete(conditions, name)
		delete(falseConditions, name)
		switch condition["status"] {
		case "True":
			conditions[name] = condition
		case "False":
			falseConditions[name] = condition
		}
	}
	return all
}

type evaluation struct {
	variables map[string]any
	failures  map[string]error
}

func (e *evaluation) fail(x expression, err error) {
	if e.failures == nil {
		e.failures = map[string]error{}
	}
	e.failures[x.key] = err
}

// evaluate gives the zero value for an expression that is absent, fails or gives null.
func evaluate[T any](e *evaluation, x expression, typeName string) (value T) {
	if x.program == nil {
		return value
	}
	result, _, err := x.program.Eval(e.variables)
	switch {
	case err != nil:
		e.fail(x, err)
	case result != types.NullValue:
		var ok bool
		if value, ok = result.Value().(T); !ok {
			e.fail(x, fmt.Errorf("it gave %s, not %s", result.Type().TypeName(), typeName))
		}
	}
	return value
}

func (e *evaluation) outcome(x expression) record.State {
	outcome := record.State(evaluate[string](e, x, "a string"))
	if outcome != "" && !outcome.Final() {
		e.fail(x, fmt.Errorf("it gave %.40q, not %q, %q, %q or an empty string", outcome, record.Completed, record.Failed, record.Cancelled))
		return ""
	}
	return outcome
}

func (e *evaluation) time(x expression) time.Time {
	switch value := evaluate[any](e, x, "a time").(type) {
	case nil:
	case time.Time:
		if record.PlausibleTime(value) {
			return value.UTC()
		}
	case string:
		at, err := record.ParseTime(value)
		if err != nil && value != "" {
			e.fail(x, err)
		}
		return at
	default:
		e.fail(x, fmt.Errorf("it gave %T, not a time", value))
	}
	return time.Time{}
}
