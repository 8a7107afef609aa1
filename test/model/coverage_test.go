package model

import (
	"net/http"
	"sync"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
)

const (
	// minExactPercent is the share of the jobOracle's true runs that must be judged with no excuse.
	minExactPercent = 55
	// These are the shares of job_history's answers that must be plainly right, so that doubt is no way out.
	minPlainPercentWithoutFault = 99
	minPlainPercentWithFaults   = 40
)

// testCase is a situation that enough histories must reach, or the test proves little.
type testCase struct {
	name string
	// minPercent is about half of the share of histories that reach it.
	minPercent float64
	// ofJobHistory makes that a share of the histories that have job_history.
	ofJobHistory bool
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

	pendingHolderNamed    = newJobHistoryCase(13, "an answer named a Pending pod")
	holderAfterJobNamed   = newJobHistoryCase(38, "an answer named a pod that outlived its run")
	overdueHolderNamed    = newJobHistoryCase(32, "an answer named a pod past its deletionTimestamp")
	holderNamedInDoubt    = newJobHistoryCase(35, "an answer that was not known named a holder")
	laterRunNamed         = newJobHistoryCase(6, "an answer had to have the id of a later run")
	askedAboutOutage      = newJobHistoryCase(33, "a question was about a NIC that was held in an outage")
	knownAfterFault       = newJobHistoryCase(40, "the present was known again after a fault")
	databaseFailed        = newJobHistoryCase(26, "the writes of job_history failed")
	databaseFailedForLong = newJobHistoryCase(11, "the writes of job_history failed for over a minute")
	gatewayRestarted      = newJobHistoryCase(10, "the gateway restarted")
	linkDelayedRecord     = newJobHistoryCase(9, "the link delayed a record")
	linkDuplicatedRecord  = newJobHistoryCase(7, "the link duplicated a record")
	linkLostRecord        = newJobHistoryCase(9, "the link lost a record")
	healedByResend        = newJobHistoryCase(6, "a gateway was in doubt until a resend")

	allCases []*testCase
)

func newCase(minPercent float64, name string) *testCase {
	allCases = append(allCases, &testCase{name: name, minPercent: minPercent})
	return last(allCases)
}

func newJobHistoryCase(minPercent float64, name string) *testCase {
	c := newCase(minPercent, name)
	c.ofJobHistory = true
	return c
}

// share counts how many of some things were good.
type share struct{ good, all int }

func (s *share) count(good bool) {
	if s.all++; good {
		s.good++
	}
}

func (s *share) add(other share) { s.good, s.all = s.good+other.good, s.all+other.all }

// coverage is what one history reached.
type coverage struct {
	// cases has a *testCase for each key.
	cases sync.Map
	// These count the true runs at the last check.
	runs, exactRuns int

	jobHistory bool
	// These count its answers, and those that were plainly right.
	withoutFault, withFaults share
	// notPlain has the others of withoutFault.
	notPlain []string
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
