package kinds

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func TestHistories(t *testing.T) {
	catalogue := mustConfigure(t, "[]")
	for _, fixture := range loadFixtures(t) {
		for _, content := range fixture.Objects {
			for name, steps := range fixture.Histories {
				object := content.object()
				t.Run(object.GetAPIVersion()+"/"+object.GetKind()+"/"+name, func(t *testing.T) {
					kind := catalogue.byID[kindOfObject(object)]
					require.NotNil(t, kind)
					for i, step := range steps {
						step.applyTo(object)
						reading := kind.Read(object)
						assert.Empty(t, reading.Errors, "step %d", i+1)
						assert.Empty(t, cmp.Diff(step.Want, verdictOf(reading)), "step %d (-want +got)", i+1)
					}
				})
			}
		}
	}
}

func TestHelperPods(t *testing.T) {
	catalogue := mustConfigure(t, "[]")
	for _, fixture := range loadFixtures(t) {
		for _, content := range fixture.Objects {
			kind := catalogue.byID[kindOfObject(content.object())]
			for _, pod := range fixture.Helpers {
				assert.NotZero(t, catalogue.HelperOf(pod)&kind.Helpers, "%s: %s", kind.ID, pod)
			}
			for _, pod := range append(fixture.Workers, nil) {
				assert.Zero(t, catalogue.HelperOf(pod)&kind.Helpers, "%s: %s", kind.ID, pod)
			}
		}
	}
}

func TestFixturesShowEveryRuleOfEveryKind(t *testing.T) {
	specs, err := parseKinds(builtIn)
	require.NoError(t, err)
	catalogue, fixtures := mustConfigure(t, "[]"), loadFixtures(t)
	for _, spec := range specs {
		kind := catalogue.byID[spec.id()]
		if kind.Link && !kind.HasExpectedPods() {
			continue // Nothing but its owners is read.
		}
		t.Run(kind.ID.String(), func(t *testing.T) {
			i := slices.IndexFunc(fixtures, func(f fixture) bool {
				return slices.ContainsFunc(f.Objects, func(content fields) bool { return kindOfObject(content.object()) == kind.ID })
			})
			require.GreaterOrEqual(t, i, 0, "the kind has no file in testdata")
			shown := shownBy(fixtures[i])
			require.NotEmpty(t, shown, "the kind has no history")
			for _, rule := range rulesOf(&spec) {
				assert.True(t, shown[rule], "no history shows %s", rule)
			}
			for _, selector := range kind.helperPods {
				matched := false
				for _, pod := range fixtures[i].Helpers {
					matched = matched || selector.Matches(pod)
				}
				assert.True(t, matched, "no helper matches %s", selector)
			}
		})
	}
}

// rulesOf gives the keys of a kind's expressions, with each outcome that it names in place of "outcome" and "early_outcome".
func rulesOf(spec *Spec) []string {
	var all []string
	for key, source := range map[string]*string{
		"reason": spec.Reason, "suspended": spec.Suspended, "start_time": spec.StartTime,
		"end_time": spec.EndTime, "expected_pods": spec.ExpectedPods, "queue": spec.Queue,
	} {
		if source != nil {
			all = append(all, key)
		}
	}
	for _, outcome := range []record.State{record.Completed, record.Failed, record.Cancelled} {
		if spec.Outcome != nil && strings.Contains(*spec.Outcome, string(outcome)) {
			all = append(all, string(outcome))
		}
		if spec.EarlyOutcome != nil && strings.Contains(*spec.EarlyOutcome, string(outcome)) {
			all = append(all, "early "+string(outcome))
		}
	}
	return all
}

func shownBy(f fixture) map[string]bool {
	shown := map[string]bool{}
	for _, steps := range f.Histories {
		for _, step := range steps {
			want := step.Want
			for rule, used := range map[string]bool{
				string(want.Outcome): true, "early " + string(want.Early): true,
				"reason": want.Reason != "", "suspended": want.Suspended, "start_time": !want.Start.IsZero(),
				"end_time": !want.End.IsZero(), "expected_pods": want.Pods > 0, "queue": want.Queue != "",
			} {
				shown[rule] = shown[rule] || used
			}
		}
	}
	return shown
}
