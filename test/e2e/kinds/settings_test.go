package kinds_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

// example gives the first YAML block under a heading of docs/kinds.md.
func example(t *testing.T, heading string) string {
	t.Helper()
	page, err := os.ReadFile(suite.Checkout(t).Path("docs/kinds.md"))
	require.NoError(t, err)
	match := regexp.MustCompile("(?s)# " + heading + "\n.*?```yaml\n(.*?)```").FindSubmatch(page)
	require.NotNil(t, match, "docs/kinds.md has no example under %q", heading)
	return string(match[1])
}

func TestKindAddedByConfigAloneStartsAndFails(t *testing.T) {
	t.Parallel()
	s := start(t, labtest.NoTimers, example(t, "Add a kind"))
	job := s.createWith(sweep, nil, "", "{trials: [{workers: 1}, {workers: 1}]}")
	s.runPod(job, "gpu-1", macA)
	s.runPod(job, "cpu-1", "", label("example.com/role", "coordinator"))
	s.catchUp()
	s.runPod(job, "gpu-2", macB)
	s.WaitForJob(labtest.ID(job), labtest.Running(macA, macB))

	end := time.Now().Add(time.Minute).UTC().Truncate(time.Second)
	s.setStatus(job, "{phase: Crashed, message: out of budget, endedAt: '"+end.Format(time.RFC3339)+"'}")
	assert.Equal(t, end, s.WaitForHistory(labtest.ID(job), labtest.Running(macA, macB), labtest.Failed(macA, macB)).End)
	assert.Subset(t, s.event(record.JobFinished, job.GetName()), map[string]any{
		"fabric.job.kind": "Sweep", "fabric.job.reason": "out of budget", "fabric.job.nodes": []any{"gpu-1", "gpu-2"},
	})
}

func TestKindsChangedAndTurnedOffByConfig(t *testing.T) {
	t.Parallel()
	s := start(t, example(t, "Change or turn off a kind"))
	flow := s.create(workflow, nil)
	s.runPod(s.create(pyTorchJob, flow), "gpu-1", macA)
	inner := s.create(tfJob, s.create(appWrapper, nil))
	s.runPod(inner, "gpu-2", macB)
	s.expectOnly(labtest.ID(flow), labtest.ID(inner))
	assert.NotContains(t, s.Collector.Log(), "AppWrapper", "it is not even watched")
}

func TestFailingExpressionIsUnknownAndWarnsOnce(t *testing.T) {
	t.Parallel()
	s := start(t, "receivers::k8s_job::kinds: [{group: example.com, kind: Sweep, outcome: status.result}]")
	job := s.create(sweep, nil)
	s.runPod(job, "gpu-1", macA)
	s.WaitForJob(labtest.ID(job), labtest.Running(macA))
	s.setStatus(job, "result: 7")
	s.setStatus(job, "result: completed")
	s.WaitForHistory(labtest.ID(job), labtest.Running(macA), labtest.Completed(macA))
	assert.Len(t, s.logLines(`warn.*`+job.GetName()+`.*"outcome"`), 1)
}

func (s *scene) logLines(pattern string) []string {
	return regexp.MustCompile("(?m)^.*"+pattern).FindAllString(s.Collector.Log(), -1)
}

func TestAnnotationsRenameAndIgnore(t *testing.T) {
	t.Parallel()
	s := start(t)
	renamed := s.createWith(jobSet, nil, "annotations: {fabric-jobs/name: Llama pre-training}", "{}")
	s.runPod(s.create(batchJob, renamed), "gpu-1", macA)
	ignored := s.createWith(jobSet, nil, `annotations: {fabric-jobs/ignore: "true"}`, "{}")
	s.runPod(s.create(batchJob, ignored), "gpu-2", macB)
	garbled := s.createWith(tfJob, nil, "annotations: {fabric-jobs/ignore: perhaps}", "{}")
	s.runPod(garbled, "gpu-3", macC)
	s.setStatus(garbled, condition("Running"))

	s.expectOnly(labtest.ID(renamed), labtest.ID(garbled))
	assert.Equal(t, "Llama pre-training", s.WaitForJob(labtest.ID(renamed), labtest.Running(macA)).Name)
	assert.Len(t, s.logLines(`warn.*`+garbled.GetName()+`.*fabric-jobs/ignore`), 1)
	s.expectCount(1, skippedByReceiver, "ignored")
	s.WaitForLog(`A job is left out.*"ignored".*` + ignored.GetName())

	s.Patch(garbled, `{"metadata": {"annotations": {"fabric-jobs/ignore": "true"}}}`)
	s.WaitForHistory(labtest.ID(garbled), labtest.Running(macC), labtest.Cancelled(macC))
	assert.Equal(t, "ignored", s.event(record.JobFinished, garbled.GetName())["fabric.job.reason"])
	s.Patch(garbled, `{"metadata": {"annotations": null}}`)
	s.WaitForHistory(labtest.ID(garbled)+"-2", labtest.Running(macC))
}

func TestAnnotationsCanBeTurnedOff(t *testing.T) {
	t.Parallel()
	s := start(t, "receivers::k8s_job::honor_annotations: false")
	job := s.createWith(tfJob, nil, `annotations: {fabric-jobs/name: other, fabric-jobs/ignore: "true"}`, "{}")
	s.runPod(job, "gpu-1", macA)
	assert.Equal(t, job.GetName(), s.WaitForJob(labtest.ID(job), labtest.Running(macA)).Name)
}

func TestChosenLabelsAndTheQueueBecomeAttributes(t *testing.T) {
	t.Parallel()
	s := start(t, "receivers::k8s_job::labels: [team, example.com/project]")
	byLabel := s.createWith(jobSet, nil, "labels: {team: vision, example.com/project: atlas, other: x, kueue.x-k8s.io/queue-name: gold}", "{}")
	s.runPod(s.create(batchJob, byLabel), "gpu-1", macA)
	bySpec := s.createWith(volcanoJob, nil, "", "{queue: silver}")
	s.runPod(bySpec, "gpu-2", macB)
	byPod := s.create(tfJob, nil)
	s.runPod(byPod, "gpu-3", macC, label("kai.scheduler/queue", "bronze"))

	started := s.event(record.JobStarted, byLabel.GetName())
	assert.Subset(t, started, map[string]any{"fabric.job.label.team": "vision", "fabric.job.label.example.com/project": "atlas", "fabric.job.queue": "gold"})
	assert.NotContains(t, started, "fabric.job.label.other")
	assert.Equal(t, "silver", s.event(record.JobStarted, bySpec.GetName())["fabric.job.queue"])
	assert.Equal(t, "bronze", s.event(record.JobStarted, byPod.GetName())["fabric.job.queue"])
}

func TestJobsOfUnknownKindsAreAllCountedButDoNotFloodTheLog(t *testing.T) {
	t.Parallel()
	const jobs = 30
	s := start(t)
	for range jobs {
		owner := s.create(sweep, nil)
		s.runPod(owner, "gpu-1", "", asksFor(gpu))
		s.runPod(owner, "gpu-2", "", asksFor(gpu))
	}
	// A web server is nobody's idea of a job.
	s.runPod(s.create(replicaSet, s.create(deployment, nil)), "cpu-1", "")

	s.expectOnly()
	s.expectCount(jobs, skippedByReceiver, "unknown_owner_kind")
	lines := s.logLines(`A job is left out.*"unknown_owner_kind".*`)
	require.NotEmpty(t, lines)
	assert.Less(t, len(lines), jobs)
	assert.Contains(t, lines[0], "Sweep.example.com")
	assert.NotContains(t, strings.Join(lines, "\n"), "ReplicaSet")
}
