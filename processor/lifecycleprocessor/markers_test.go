package lifecycleprocessor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func TestAMarkerJudgesOnlyItsOwnScope(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, r *rig) {
		r.send(job("stays", "a"), job("lost", "b"))
		r.expect("stays running [a]", "lost running [b]")
		r.restart()
		pass(time.Hour)

		foreign := jobMarker(batchJob(), "ml")
		foreign.Origin = record.Origin{Receiver: "k8s_job/other", Session: "x", Sequence: 1}
		r.send(foreign, jobMarker(batchJob(), "web"), jobMarker(jobSet(), "ml"), nodeMarker(record.SubjectNodes, ""))
		r.expect()
		r.send(jobMarker(batchJob(), "ml", "stays"))
		r.expect("lost cancelled vanished [b]")
	})
}

func TestNodesThatWentWhileAway(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, r *rig) {
		r.send(node("stays"), node("deleted"), node("bare"))
		r.expect("stays has 1", "deleted has 1", "bare has 1")
		r.restart()
		r.send(nodeMarker(record.SubjectNodes, "", "stays", "bare"), nodeMarker(record.SubjectNodeStates, "elsewhere"))
		r.expect()
		r.send(node("stays"), nodeMarker(record.SubjectNodeStates, "net", "stays"))
		r.expect("deleted has 0")
		pass(30 * time.Minute)
		r.expect("bare has 0")
	})
}

func TestJobsOutOfSightAreNamedOnce(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.send(job("open", "a"), changed(job("done", "b"), completed))
		r.expect("open running [a]", "done completed [b]")
		r.restart()
		watched := record.Observation{Watched: &record.Scope{Kinds: []record.Kind{batchJob()}, Namespaces: []string{"web"}}}
		r.send(watched, watched)
		r.expect()
		warnings := r.logs.FilterMessageSnippet("left open").All()
		require.Len(t, warnings, 1)
		assert.Equal(t, []any{"Job ml/open (open)"}, warnings[0].ContextMap()["jobs"])
	})
}

func TestTheJobsOfARenamedReceiverAreNamed(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.send(job("goes-on", "a"), job("deleted", "b"))
		r.restart()
		pass(time.Hour)
		assert.Zero(t, r.logs.FilterMessageSnippet("Jobs are left open").Len(), "the API server may be down")
		r.origin.Receiver = "k8s_job/renamed"
		r.send(job("goes-on", "a"), jobMarker(batchJob(), "ml", "goes-on"))
		pass(time.Hour)
		warnings := r.logs.FilterMessageSnippet("the receiver that reported them is silent").All()
		require.Len(t, warnings, 1)
		assert.Equal(t, map[string]any{"receiver": "k8s_job", "jobs": []any{"Job ml/deleted (deleted)"}}, warnings[0].ContextMap())
	})
}

func TestPodsStayInTheirRunWhenTheOwnerComesIntoSight(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, r *rig) {
		r.send(job("one", "a"), job("two", "b"))
		r.expect("one running [a]", "two running [b]")
		r.restart()
		r.send(changed(job("set", "a", "b"), ofJobSet), jobMarker(batchJob(), "ml"))
		pass(time.Hour)
		r.expect()
		r.send(changed(changed(job("set", "a", "b"), ofJobSet), completed))
		r.expect("one completed [a]", "two completed [b]")
		r.restart()
		r.send(changed(changed(job("set", "a", "b"), ofJobSet), completed), jobMarker(batchJob(), "ml"))
		r.expect()
	})
}

func TestPodsStayInTheirRunWhenTheOwnerGoesOutOfSight(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, r *rig) {
		r.send(changed(job("set", "a", "b"), ofJobSet))
		r.expect("set running [a b]")
		r.restart()
		r.send(changed(job("one", "a"), completed))
		r.send(job("two", "b"), jobMarker(batchJob(), "ml", "one", "two"))
		r.expect()
		r.send(changed(job("two", "b"), func(s *record.JobSnapshot) { s.Status.Outcome = record.Failed }))
		r.expect("set failed [a b]")
	})
}

func TestAChangeOfGroupByMovesPods(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, r *rig) {
		r.send(changed(job("child", "a"), func(s *record.JobSnapshot) { s.GroupBy = "direct_owner" }))
		r.expect("child running [a]")
		r.restart()
		r.send(changed(job("set", "a"), ofJobSet), jobMarker(batchJob(), "ml"))
		r.expect("child cancelled group_by_changed [a]", "set running [a]")
	})
}

func TestPodsThatAJobLetsGoAreFreeWithinTheSameBatch(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, r *rig) {
		direct := func(s *record.JobSnapshot) { s.GroupBy = "direct_owner" }
		r.send(changed(job("set", "a"), ofJobSet))
		r.expect("set running [a]")
		r.restart()
		r.send(changed(changed(job("set"), ofJobSet), direct), changed(job("child", "a"), direct))
		r.expect("set cancelled group_by_changed [a]", "child running [a]")
	})
}

func TestObservationsThatCannotBeSavedLeaveNoTrace(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.send(job("one", "a"))
		r.expect("one running [a]")
		r.restart()
		unwatched := record.Observation{Watched: &record.Scope{Kinds: []record.Kind{jobSet()}}}
		r.Disk.Broken.Store(true)
		require.Error(t, r.offer(unwatched, changed(job("set", "a", "b"), ofJobSet)))
		r.Disk.Broken.Store(false)
		assert.Empty(t, r.logs.FilterMessageSnippet("left open").All())

		r.send(unwatched, jobMarker(batchJob(), "ml"))
		assert.Len(t, r.logs.FilterMessageSnippet("left open").All(), 1)
		r.expect("one cancelled vanished [a]")
	})
}
