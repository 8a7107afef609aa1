package jobhistoryexporter

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

func TestFindAndExplain(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		first, second := newJob("llama", 1).holding(vf(1, 0, 0)), newJob("llama", 3).holding(vf(1, 0, 0), vf(1, 1, 0))
		second.ID += "-2"
		r.send(in("west", nodeAt(0, 1), nodeAt(0, 2), first.finished(2, 2), second.started(3), nodeRemovedAt(4, 2))...)

		job := fabricapi.Subject{Type: fabricapi.SubjectJob, Kind: "Job", Cluster: "west", Namespace: "ml", Name: "llama", UID: "id-llama", RunID: "id-llama-2"}
		jobStep := fabricapi.Step{State: fabricapi.Recorded, Since: minute(3), Detail: "The history has run id-llama-2 as running, holding 1 node and 2 NICs."}
		for name, want := range map[string]struct {
			subject fabricapi.Subject
			step    fabricapi.Step
		}{
			"ml/llama": {job, jobStep}, "llama": {job, jobStep}, "id-llama": {job, jobStep}, "id-llama-2": {job, jobStep},
			"gpu-1": {
				fabricapi.Subject{Type: fabricapi.SubjectNode, Cluster: "west", Name: "gpu-1"},
				fabricapi.Step{State: fabricapi.Recorded, Since: minute(0), Detail: "The history has its inventory of 7 NICs and 3 switch ports."},
			},
			"gpu-2": {
				fabricapi.Subject{Type: fabricapi.SubjectNode, Cluster: "west", Name: "gpu-2"},
				fabricapi.Step{State: fabricapi.Recorded, Since: minute(4), Detail: "The history has it as removed."},
			},
		} {
			subjects, err := r.Find(t.Context(), fabricapi.ParseName(name))
			require.NoError(t, err)
			require.Equal(t, []fabricapi.Subject{want.subject}, subjects, name)
			assert.Equal(t, []fabricapi.Step{want.step}, r.Explain(t.Context(), want.subject), name)
		}

		subjects, err := r.Find(t.Context(), fabricapi.ParseName("other/llama"))
		require.NoError(t, err)
		assert.Empty(t, subjects)
		assert.Empty(t, r.Explain(t.Context(), fabricapi.Subject{Type: fabricapi.SubjectPod, Name: "llama-0", RunID: "id-llama-2"}))
		assert.ElementsMatch(t, []string{"ml/llama", "gpu-1", "gpu-2"}, r.Names(t.Context()))
	})
}
