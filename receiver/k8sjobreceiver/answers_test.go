package k8sjobreceiver

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/tracker"
)

func TestEachStatusHasItsStep(t *testing.T) {
	noJob := func(all ...tracker.NoJob) []fabricapi.Step { return explainAllNoJob(all) }
	pod := func(p tracker.PodStatus) []fabricapi.Step {
		pods := []tracker.PodStatus{p}
		return append(explainObstacles(&tracker.JobStatus{}, pods), explainWaits(pods, time.Now())...)
	}
	forbidden := tracker.NoJob{Reason: tracker.SkipForbiddenKind}
	for want, steps := range map[string][]fabricapi.Step{
		"seen":                       {explainJob(&tracker.JobStatus{}, nil)},
		"held_back watch":            explainObstacles(&tracker.JobStatus{AwaitedWatch: "pods"}, nil),
		"held_back forbidden_kind":   explainObstacles(&tracker.JobStatus{Status: record.Status{PodsHidden: true}}, nil),
		"skipped ignored":            explainObstacles(&tracker.JobStatus{Status: record.Status{Ignored: true}, AwaitedWatch: "pods"}, nil),
		"waiting unresolved_nics":    pod(tracker.PodStatus{Phase: record.PodRunning, UnresolvedNICs: 1}),
		"waiting pod_pending":        pod(tracker.PodStatus{Phase: record.PodPending, Active: true}),
		"waiting pod_terminating":    pod(tracker.PodStatus{Phase: record.PodRunning, Terminating: true}),
		"leftover":                   pod(tracker.PodStatus{Phase: record.PodRunning, Leftover: true}),
		"skipped forbidden_kind":     noJob(forbidden, forbidden),
		"waiting missing_owner":      noJob(tracker.NoJob{Case: tracker.AwaitsOwner}),
		"waiting pending_pods":       noJob(tracker.NoJob{Case: tracker.AwaitsNIC}),
		"leftover missing_owner":     noJob(tracker.NoJob{Case: tracker.OutlivesOwner}),
		"skipped unknown_owner_kind": noJob(tracker.NoJob{Case: tracker.NoFabricPod}),
	} {
		var got []string
		for _, step := range steps {
			assert.NotEmpty(t, step.Detail, want)
			got = append(got, strings.TrimSpace(string(step.State)+" "+step.Reason))
		}
		assert.Equal(t, []string{want}, got)
	}
}
