package jobhistoryexporter

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func TestAFinishListsMoreThanWasHeldAtTheEnd(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		llama, a, b, c, brief := newJob("llama", 10), vf(1, 0, 0), vf(2, 0, 0), vf(3, 0, 0), vf(4, 0, 0)
		r.send(nodeAt(0, 1), nodeAt(0, 2), nodeAt(0, 3), nodeAt(0, 4),
			llama.holding(a, b).started(11), llama.holding(a, c).updated(20), llama.holding(a, b, c, brief).finished(31, 30))

		assert.Empty(t, r.holders("gpu-2", minute(29)))
		whole := r.job("ml/llama", time.Time{})
		assert.False(t, whole.Running)
		assert.Equal(t, 4, whole.Run.Nodes)
		assert.Equal(t, []string{
			"gpu-1/rail0v0 leaf-0:Ethernet1/1 10-30", "gpu-2/rail0v0 leaf-0:Ethernet2/1 10-20",
			"gpu-3/rail0v0 leaf-0:Ethernet3/1 20-30", "gpu-4/rail0v0 leaf-0:Ethernet4/1 10-30 approximate",
		}, spell(whole.Holdings))
		assert.Equal(t, []fabricapi.Change{
			{Time: minute(10), Nodes: 2, NICs: 2, First: true},
			{Time: minute(20), Nodes: 2, NICs: 2, Joined: []string{"gpu-3"}, Left: []string{"gpu-2"}},
			{Time: minute(30)},
		}, whole.Changes)

		during := r.job("ml/llama", minute(25))
		assert.True(t, during.Running)
		assert.NotContains(t, spell(during.Holdings), "gpu-2/rail0v0 leaf-0:Ethernet2/1 10-20")
		assert.Len(t, during.Holdings, during.Run.NICs)
	})
}

func TestACorrectedFinishStands(t *testing.T) {
	llama := newJob("llama", 1)
	first, corrected := llama.holding(vf(1, 0, 0)).finished(5, 5), llama.holding(vf(1, 0, 0), vf(2, 0, 0)).finished(7, 6)
	corrected.Job.Corrected = true
	for _, order := range [][]record.Event{{first, corrected}, {corrected, first}} {
		withRig(t, nil, func(t *testing.T, r *rig) {
			r.send(nodeAt(0, 1), nodeAt(0, 2))
			r.send(order...)
			assert.Equal(t, []string{"gpu-1/rail0v0 leaf-0:Ethernet1/1 1-6 approximate", "gpu-2/rail0v0 leaf-0:Ethernet2/1 1-6 approximate"},
				spell(r.job("llama", time.Time{}).Holdings))
		})
	}
}

func TestAnEndThatIsCorrectedToAfterAnUpdateIsApproximateFromThatUpdate(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		llama, a, b := newJob("llama", 1), vf(1, 0, 0), vf(1, 0, 1)
		r.send(nodeAt(0, 1), llama.holding(a).started(1), llama.holding(b).updated(5), llama.holding(a, b).finished(7, 3), llama.holding(a, b).finished(8, 6))
		assert.Equal(t, []string{
			"gpu-1/rail0v0 leaf-0:Ethernet1/1 1-5", "gpu-1/rail0v0 leaf-0:Ethernet1/1 5-6 approximate", "gpu-1/rail0v1 leaf-0:Ethernet1/1 1-6 approximate",
		}, spell(r.job("llama", time.Time{}).Holdings))
	})
}

func TestARunOfNoLengthCanBeFound(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		r.send(nodeAt(0, 1), newJob("blink", 1).holding(vf(1, 0, 0)).finished(2, 1))
		holders := r.who("gpu-1", minute(1)).Holders
		require.Len(t, holders, 1)
		assert.Equal(t, minute(1), holders[0].End)
	})
}

func TestWhatARunHeldBeforeItsFirstUpdateIsNotKnown(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		r.send(nodeAt(0, 1), newJob("llama", -60).holding(vf(1, 0, 0)).updated(5))
		assert.Equal(t, fabricapi.Moment{At: minute(2), KnownSince: minute(5)}, r.who("gpu-1", minute(2)).Moment)
		assert.False(t, r.job("llama", minute(2)).Known)
		assert.True(t, r.who("gpu-1", minute(5)).Known)
		assert.Equal(t, []string{"id-llama"}, r.holders("gpu-1", minute(5)))
	})
}

func TestWhichRunANameMeans(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		first, second := newJob("llama", 10).holding(vf(1, 0, 0)), newJob("llama", 30).holding(vf(1, 0, 0))
		second.ID += "-2"
		r.send(first.started(10), first.finished(20, 20), second.started(30))
		for at, want := range map[int]string{5: "id-llama", 15: "id-llama", 25: "id-llama", 30: "id-llama-2"} {
			for _, name := range []string{"ml/llama", "llama", "ML/Llama"} {
				assert.Equal(t, want, r.job(name, minute(at)).Run.ID, "%s at %d", name, at)
			}
		}
		byID := r.job("id-llama", minute(30))
		assert.Equal(t, "id-llama", byID.Run.ID)
		require.Len(t, byID.Runs, 2)
		assert.Equal(t, "id-llama-2", byID.Runs[0].ID)

		limited, err := r.Job(t.Context(), fabricapi.Query{Name: "llama", Limit: 1})
		require.NoError(t, err)
		assert.Equal(t, 1, limited.Omitted)
	})
}

func TestCandidatesForAJob(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		llama, bert := newJob("llama", 0).holding(vf(1, 0, 0)), newJob("bert", 0).holding(vf(2, 0, 0))
		tenant := bert
		tenant.ID, tenant.UID, tenant.Namespace, tenant.Tenant = "allocation", "", "", true
		r.send(in("west", llama.started(0), bert.started(0), tenant.started(0))...)
		r.send(in("east", llama.started(0))...)
		for typed, tc := range map[string]struct {
			code fabricapi.Code
			want []string
		}{
			"llama":    {fabricapi.Ambiguous, []string{"ml/llama@east", "ml/llama@west"}},
			"id-llama": {fabricapi.Ambiguous, []string{"id-llama@east", "id-llama@west"}},
			"bert":     {fabricapi.Ambiguous, []string{"/bert", "ml/bert"}},
			"ml/lama":  {fabricapi.NotFound, []string{"ml/llama@east", "ml/llama@west"}},
			"zzzzzzzz": {fabricapi.NotFound, nil},
			"":         {fabricapi.Invalid, nil},
		} {
			_, err := r.Job(t.Context(), fabricapi.Query{Name: typed})
			assert.Equal(t, tc.want, requireCode(t, err, tc.code), typed)
			for _, candidate := range tc.want {
				r.job(candidate, minute(0))
			}
		}
	})
}

func TestNeighborsShareASwitchAtTheSameTime(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		llama, earlier, onHost := newJob("llama", 10).holding(vf(1, 0, 0)), newJob("earlier", 1).holding(vf(2, 0, 0)), newJob("host", 12)
		onHost.Nodes, onHost.HostNetwork = []string{"gpu-3"}, true
		r.send(nodeAt(0, 1), nodeAt(0, 2), nodeAt(0, 3), earlier.started(1), earlier.finished(10, 10), llama.started(10),
			newJob("same-leaf", 11).holding(vf(2, 0, 0)).started(11), newJob("other-leaf", 11).holding(vf(1, 1, 0)).started(11),
			onHost.started(12), llama.finished(20, 20))

		assert.Empty(t, r.job("llama", minute(10)).Neighbors)
		for _, at := range []int{15, 20} {
			inferred := map[string]bool{}
			for _, neighbor := range r.job("llama", minute(at)).Neighbors {
				inferred[neighbor.Name] = neighbor.Inferred
				assert.Equal(t, []string{"leaf-0" + domain}, neighbor.Switches)
			}
			assert.Equal(t, map[string]bool{"same-leaf": false, "host": true}, inferred)
		}
	})
}

func TestJobsFindsRunsOfEveryLength(t *testing.T) {
	const hour, day = 60, 24 * 60
	withRig(t, nil, func(t *testing.T, r *rig) {
		for name, start := range map[string]int{"hours": -3 * hour, "days": -2 * day, "weeks": -40 * day, "year": -400 * day, "decade": -3650 * day} {
			r.send(newJob(name, start).holding(vf(1, 0, 0)).finished(2, 1))
		}
		r.send(newJob("open", 2).holding(vf(1, 0, 0)).started(2))
		assert.Equal(t, []string{"id-hours", "id-days", "id-weeks", "id-year", "id-decade"}, r.holders("gpu-1", minute(0)))
		assert.Len(t, r.jobs(fabricapi.Query{At: minute(-30 * day)}).Runs, 3)
		assert.Len(t, r.jobs(fabricapi.Query{}).Runs, 1)

		limited := r.jobs(fabricapi.Query{Since: minute(0), Limit: 2})
		require.Len(t, limited.Runs, 2)
		assert.Equal(t, "open", limited.Runs[0].Name)
		assert.Equal(t, 4, limited.Omitted)

		for _, query := range []fabricapi.Query{{Limit: -1}, {At: minute(0), Since: minute(1)}} {
			_, err := r.Jobs(t.Context(), query)
			requireCode(t, err, fabricapi.Invalid)
		}
	})
}

func TestALongTimelineKeepsItsStartAndItsNewest(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		const last = fabricapi.MaxChanges + 10
		job := newJob("serving", 0)
		events := []record.Event{job.holding(vf(0, 0, 0)).started(0)}
		for at := 1; at <= last; at++ {
			events = append(events, job.holding(vf(at%2, 0, 0)).updated(at))
		}
		r.consume(events...)
		changes := r.job("serving", time.Time{}).Changes
		require.Len(t, changes, fabricapi.MaxChanges)
		assert.Equal(t, minute(0), changes[0].Time)
		assert.Equal(t, minute(last), changes[fabricapi.MaxChanges-1].Time)
	})
}
