package model

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/test/cvsim"
)

// interesting is a case that enough histories must reach, or the test proves little.
type interesting string

const (
	runAfterSuspension     interesting = "a new run after a suspension"
	runAfterOutcome        interesting = "a new run after a final status"
	resumedUnseen          interesting = "an open job was suspended and resumed unseen"
	runUnseen              interesting = "a run began and ended unseen"
	deletedWhileDown       interesting = "an open job was deleted unseen"
	openJobNotListed       interesting = "a marker did not cover an open job"
	openRunChecked         interesting = "an open run was checked"
	finishWithLostNICs     interesting = "a finish listed what was no longer held"
	vfInPod                interesting = "a VF kept its name and MAC"
	nodeRemoved            interesting = "a node was removed"
	killedAtProcessorWrite interesting = "a crash at a write of the processor"
	killedAtExporterWrite  interesting = "a crash at a write of the exporter"
	writeFailed            interesting = "a write failed"
	snapshotRefused        interesting = "the processor refused a snapshot"
	snapshotReplayed       interesting = "an old snapshot arrived again"
	recordRefused          interesting = "a record was refused downstream"
	recordRepeated         interesting = "a record was sent again"
	finishFailed           interesting = "the call of a finish failed"
	replyLost              interesting = "a call was applied and its reply lost"
	unauthorized           interesting = "a call got 401"
)

// cases is the set of those that one history reached.
type cases struct{ set *sync.Map }

func (c cases) note(reached interesting) { c.set.Store(reached, true) }

// diary tells what happened in one history. Lines are formatted only if it fails.
type diary struct {
	reached cases

	mu    sync.Mutex
	lines []line
}

type line struct {
	at     time.Time
	format string
	args   []any
}

func (d *diary) write(format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lines = append(d.lines, line{time.Now(), format, args})
}

func (d *diary) writeCall(call cvsim.Call) {
	d.write("  call: %s", call)
	switch {
	case call.Status == http.StatusUnauthorized:
		d.reached.note(unauthorized)
	case call.Applied && call.Status == 0:
		d.reached.note(replyLost)
	case !call.Applied && call.Job != nil && call.Job.Final():
		d.reached.note(finishFailed)
	}
}

func (d *diary) String() string {
	var text strings.Builder
	for _, l := range d.lines {
		fmt.Fprintln(&text, l.at.UTC().Format(time.TimeOnly), fmt.Sprintf(l.format, l.args...))
	}
	return text.String()
}

// brief prints an observation on one line.
type brief record.Observation

func (b brief) String() string {
	switch {
	case b.Node != nil:
		return fmt.Sprintf("%+v", *b.Node)
	case b.Marker != nil:
		return fmt.Sprintf("marker of %s %v: %v", b.Marker.Subject, b.Marker.Scope.Kinds, b.Marker.Keys)
	case b.Job == nil:
		return "watched scope"
	}
	status := b.Job.Status
	words := []string{b.Job.Key}
	add := func(holds bool, word string) {
		if holds {
			words = append(words, word)
		}
	}
	add(status.Outcome != "", string(status.Outcome))
	add(status.Suspended, "suspended")
	add(status.Deleting, "deleting")
	add(status.Deleted, "deleted")
	add(!status.StartTime.IsZero(), "activated="+clock(status.StartTime))
	add(!status.End.IsZero(), "end="+clock(status.End))
	for _, p := range b.Job.Pods {
		words = append(words, "|", p.UID, string(p.Phase))
		add(p.Ran(), fmt.Sprint("from ", clock(p.Start), " on ", p.Node, p.MACs))
		add(!p.End.IsZero(), "to "+clock(p.End))
		add(p.Terminating, "terminating")
		add(p.Gone, "gone")
	}
	return strings.Join(words, " ")
}
