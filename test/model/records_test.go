package model

import (
	"cmp"
	"slices"
	"sync"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	holdingsRecord = "fabric.job.holdings"
	coverageRecord = "fabric.coverage"
)

// recordChecker reads all that leaves the processor, as any other backend would, and checks the rules that hold at all times.
type recordChecker struct {
	transcript *transcript
	coverage   *coverage

	mu sync.Mutex
	// count has all but coverage, with repeats. events has no repeats.
	count  int
	events []record.Event
	byKey  map[string][]plog.LogRecord
	// lastOfRun has the last record of each id.
	lastOfRun map[string]*record.Job
	broken    *violation
}

func (c *recordChecker) add(logs plog.Logs) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			for _, log := range scope.LogRecords().All() {
				// Coverage goes on though nothing happens.
				if log.EventName() == coverageRecord {
					continue
				}
				c.count++
				c.broken = cmp.Or(c.broken, c.check(log))
			}
		}
	}
}

func (c *recordChecker) check(log plog.LogRecord) *violation {
	// A workload that fails before any pod has run is reported as blocked, which is no part of a run.
	// Holdings are judged by the answers that job_history makes of them.
	if log.EventName() == string(record.JobBlocked) || log.EventName() == holdingsRecord {
		c.transcript.add("  record: %s", log.Body().Str())
		return nil
	}
	if !record.IsStateChange(log) {
		return violated("only events leave the processor", "%s did", log.EventName())
	}
	event, _, err := record.ReadStateChange(nil, log)
	if err != nil {
		return violated("records can be read", "%v", err)
	}
	var key string
	if event.Job != nil {
		key = event.Job.UID
	} else {
		key = event.Node.Name
	}
	before := c.byKey[key]
	if slices.ContainsFunc(before, func(other plog.LogRecord) bool {
		return other.Timestamp() == log.Timestamp() && other.Attributes().Equal(log.Attributes())
	}) {
		c.coverage.note(recordRepeated)
		return nil
	}
	kept := plog.NewLogRecord()
	log.CopyTo(kept)
	c.byKey[key], c.events = append(before, kept), append(c.events, event)
	c.transcript.add("  record: %s", log.Body().Str())
	if len(before) > 0 && log.Timestamp() <= last(before).Timestamp() {
		return violated("a key's timestamps rise strictly", "%s has %s after %s", key, log.Timestamp(), last(before).Timestamp())
	}
	if event.Job != nil {
		return c.checkJob(event.Name, event.Job)
	}
	return nil
}

func (c *recordChecker) checkJob(name record.Name, job *record.Job) *violation {
	c.transcript.add("    %s from %s to %s on %v %v", job.ID, clock(job.Start), clock(job.End), job.Nodes, job.MACs)
	before := c.lastOfRun[job.ID]
	c.lastOfRun[job.ID] = job
	switch {
	case before == nil && name == record.JobUpdated || before != nil && name == record.JobStarted:
		return violated("a run has one start, before any update", "%s has %s", job.ID, name)
	case before == nil:
	case before.State.Final() && job.State.Final():
		c.coverage.note(finishCorrected)
		was, is := allocationOf(before), allocationOf(job)
		if !job.Corrected || job.State != before.State || !job.Start.Equal(before.Start) || len(was.without(is)) > 0 || len(is) == len(was) {
			return violated("a run has one finish, to which a correction only adds", "%s has another", job.ID)
		}
	case before.State.Final():
		return violated("never running after a final state", "%s is", job.ID)
	case !before.Start.Equal(job.Start):
		return violated("a start time never moves", "that of %s went from %s to %s", job.ID, clock(before.Start), clock(job.Start))
	}
	return nil
}

// distinct gives the records so far without repeats, oldest first, and the first rule that they broke.
func (c *recordChecker) distinct() ([]record.Event, *violation) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.events), c.broken
}

func (c *recordChecker) total() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.count
}
