//go:build nodes

package nodes_test

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/realnodes"
)

const (
	// tolerance is how far the history may be from the truth. Kubernetes cuts its times to whole seconds.
	tolerance = 2 * time.Second
	// controllerDelay is how long the kubelet and the Job controller may take to tell of a container's end.
	controllerDelay = 15 * time.Second
)

func equal[T any](want, got T) error {
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(func(a, b string) bool { return a < b })); diff != "" {
		return errors.New("(-want +got):\n" + diff)
	}
	return nil
}

// expectCalls waits until CloudVision has had exactly these calls about the run.
func (w *workload) expectCalls(want ...labtest.Held) {
	w.t.Helper()
	w.waitFor(func() error {
		var got []labtest.Held
		for _, call := range w.cloudVision.CallsFor(w.id) {
			got = append(got, labtest.Held{State: call.Job.State, MACs: call.Job.Interfaces})
		}
		if len(got) >= len(want) {
			require.NoError(w.t, equal(want, got))
		}
		return equal(want, got)
	})
}

// expectTimes judges those in CloudVision. The run ended no earlier than that moment, and before its last container had long stopped.
func (w *workload) expectTimes(ended time.Time) {
	w.t.Helper()
	job, _ := w.cloudVision.Job(w.id)
	assert.WithinRange(w.t, job.Start, w.submitted.Truncate(time.Second), w.moment(w.pods[0], "first"), "the start")
	assert.WithinRange(w.t, job.End, ended.Truncate(time.Second), w.moment(w.pod(), "last").Add(controllerDelay), "the end")
}

// holding waits until the history has a MAC's one holding, in a state that ready takes. It must be the run's, on the rail's own port.
func (w *workload) holding(mac string, rail int, ready func(fabricapi.Holding) bool) (holding fabricapi.Holding) {
	w.t.Helper()
	w.waitFor(func() error {
		answer, err := w.api.Who(w.t.Context(), fabricapi.Query{Name: mac, Since: w.submitted})
		if err != nil {
			return err
		}
		if len(answer.Holders) != 1 || len(answer.Holders[0].Holdings) != 1 || answer.Holders[0].ID != w.id || !ready(answer.Holders[0].Holdings[0]) {
			return fmt.Errorf("%s is held by %+v", mac, answer.Holders)
		}
		holding = answer.Holders[0].Holdings[0]
		return nil
	})
	port := w.node.Rail(rail)
	assert.Equal(w.t, []any{w.node.Name, port.Name, realnodes.Switch, port.SwitchPort, false},
		[]any{holding.Node, holding.NIC, holding.Switch, holding.SwitchPort, holding.Inferred})
	return holding
}

func open(holding fabricapi.Holding) bool { return holding.Until.IsZero() }

func ended(holding fabricapi.Holding) bool { return !holding.Until.IsZero() }

// expectSpan judges a holding by when the CNI plugin gave the NIC, and by when its use ended.
func (w *workload) expectSpan(holding fabricapi.Holding, nic realnodes.Attachment, until time.Time) {
	w.t.Helper()
	w.t.Logf("%s: the history is off by %s at the start, and by %s at the end",
		holding.Pod, holding.From.Sub(nic.Attached).Round(time.Millisecond), holding.Until.Sub(until).Round(time.Millisecond))
	assert.WithinDuration(w.t, nic.Attached, holding.From, tolerance, "the holding's start")
	assert.WithinDuration(w.t, until, holding.Until, tolerance, "the holding's end")
}

// expectHeld judges the history of a pod that has had one NIC, and whose container has stopped or is about to.
func (w *workload) expectHeld(pod *corev1.Pod, rail int) {
	w.t.Helper()
	mac := w.macs(pod, 1)[0]
	holding := w.holding(mac, rail, ended)
	first, last := w.moment(pod, "first"), w.moment(pod, "last")
	assert.Equal(w.t, pod.Name, holding.Pod)
	w.expectSpan(holding, w.attachments(pod, 1)[0], last)

	port := realnodes.Switch + ":" + w.node.Rail(rail).SwitchPort
	time.Sleep(time.Until(last.Add(tolerance)))
	for at, want := range map[time.Time]bool{w.submitted.Add(-tolerance): false, first.Add(last.Sub(first) / 2): true, last.Add(tolerance): false} {
		answer, err := w.api.Who(w.t.Context(), fabricapi.Query{Name: port, At: at})
		require.NoError(w.t, err)
		assert.Equal(w.t, want, slices.ContainsFunc(answer.Holders, func(holder fabricapi.Holder) bool {
			return slices.ContainsFunc(holder.Holdings, func(h fabricapi.Holding) bool { return h.Pod == pod.Name })
		}), "whether %s is on %s at %s", pod.Name, port, at)
	}
}

// expectKnown expects the history to vouch for the whole of the run's time.
func (w *workload) expectKnown() {
	w.t.Helper()
	answer, err := w.api.Jobs(w.t.Context(), fabricapi.Query{Since: w.submitted})
	require.NoError(w.t, err)
	assert.True(w.t, answer.Known, "%+v", answer.Moment)
}
