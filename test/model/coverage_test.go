package model

import (
	"net/http"
	"sync"

	"github.com/fabricjobs/otelcol-cloudvision/test/cvsim"
)

// minExactPercent is the share of the jobOracle's true runs that must be judged with no excuse.
const minExactPercent = 55

// testCase is a situation that enough histories must reach, or the test proves little.
type testCase struct {
	name string
	// minPercent is about half of the share of histories that reach it.
	minPercent float64
}

var (
	runAfterSuspension     = newCase(17, "a new run after a suspension")
	runAfterOutcome        = newCase(7, "a new run after a final status")
	runThroughChildJobs    = newCase(27, "a JobSet's run was checked")
	openRunChecked         = newCase(28, "an open run was checked")
	runFoundAfterItsEnd    = newCase(12, "a run was first seen after its end")
	resumedInOutage        = newCase(2, "an open job was suspended and resumed unseen")
	deletedWhileDown       = newCase(3, "an open job was deleted while the collector was down")
	endTakenBackBeforeSave = newCase(8, "a suspension or an outcome was taken back before it could be saved")
	podRemovedBeforeSave   = newCase(14, "a pod was removed before it could be saved")
	finishWithReleasedPod  = newCase(29, "a finish listed what was no longer held")
	podBeforeOwner         = newCase(9, "a pod was seen before its owner")
	openJobForbidden       = newCase(3, "the collector started and could not list the kind of an open job")
	releasedByTimeout      = newCase(4, "an idle run timed out")
	releasedByTakeover     = newCase(2, "an idle run ended as another job took its NIC")
	releasedBesideLivePod  = newCase(1, "a run was released while a pod without NICs ran")
	runAfterRelease        = newCase(4, "a new run after a release")
	nicChangedHands        = newCase(2, "a NIC in use had been another open run's")
	otherWorkloadHeld      = newCase(7, "a NIC was held by a Deployment, an unknown owner or a bare pod")
	orphanHeld             = newCase(0.3, "a NIC was held by an orphaned pod")
	nicSeenLate            = newCase(0.2, "a NIC was held and let go while a watch lagged")
	finishCorrected        = newCase(0.2, "a finish was corrected")
	busyVFChecked          = newCase(36, "a busy VF kept its name and MAC")
	nodeRemoved            = newCase(19, "a node was removed")
	killedAtProcessorWrite = newCase(9, "a crash at a write of the processor")
	killedAtExporterWrite  = newCase(3, "a crash at a write of the exporter")
	writeFailed            = newCase(17, "a write failed")
	snapshotRefused        = newCase(23, "a snapshot was refused on its way to the processor")
	snapshotRefusedByDisk  = newCase(14, "the processor refused a snapshot")
	batchRepeated          = newCase(24, "an old batch of snapshots arrived again")
	recordRefused          = newCase(13, "a record was refused after the processor")
	recordRepeated         = newCase(18, "a record was sent again")
	finishFailed           = newCase(9, "the call of a finish failed")
	replyLost              = newCase(6, "a call was applied and its reply lost")
	unauthorized           = newCase(5, "a call got 401")

	allCases []*testCase
)

func newCase(minPercent float64, name string) *testCase {
	allCases = append(allCases, &testCase{name, minPercent})
	return last(allCases)
}

// coverage is what one history reached.
type coverage struct {
	// cases has a *testCase for each key.
	cases sync.Map
	// These count the true runs at the last check.
	runs, exactRuns int
}

func (c *coverage) note(reached *testCase) { c.cases.Store(reached, true) }

func (c *coverage) noteIf(condition bool, reached *testCase) {
	if condition {
		c.note(reached)
	}
}

func (c *coverage) noteCall(call cvsim.Call) {
	c.noteIf(call.Status == http.StatusUnauthorized, unauthorized)
	c.noteIf(call.Applied && call.Status == 0, replyLost)
	c.noteIf(!call.Applied && call.Job != nil && call.Job.Final(), finishFailed)
}
