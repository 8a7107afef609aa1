package lifecycleprocessor

import (
	"context"
	"hash/maphash"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/jobrules"
)

// This file is how a record is sent again. A key is marked as owed a repeat, and repeatIfDue then emits its present state.
// repeatAll marks every key, for `fabricctl resend` and for an exporter that asks. refresh_interval has each key's timer do the same.

// repeatKind says whom a key's record is owed to. Each kind serves those before it too.
type repeatKind int

const (
	noRepeat repeatKind = iota
	// catchUp is for an exporter that missed records, and costs CloudVision no call if it has them.
	catchUp
	resend
)

// storageKey has the time of the last request for everything. Whatever has had no record since is still owed after a restart.
func (k repeatKind) storageKey() string {
	if k == catchUp {
		return "catch_up"
	}
	return "repeat_all"
}

// repeatAll has every open job, node and holding sent again, each as soon as it has been observed since the start.
// It gives the ids of the runs and the names of the nodes.
func (s *store) repeatAll(kind repeatKind) (runs, nodes []string) {
	// A failure is reported, and matters only if a restart comes before the repeats.
	_ = s.update(context.Background(), func(tx *txn) error {
		runs, nodes = s.owe(kind, record.SubjectJobs, tx.now), s.owe(kind, record.SubjectNodes, tx.now)
		if s.history != nil {
			source := tx.editSource()
			source.Jobs.Owed, source.Nodes.Owed = true, true
		}
		if len(runs)+len(nodes) > 0 {
			tx.operations = append(tx.operations, storage.SetOperation(kind.storageKey(), []byte(tx.now.Format(time.RFC3339Nano))))
		}
		return nil
	})
	return runs, nodes
}

// owe marks the open runs or the nodes, and gives their ids or names. It needs mu held.
func (s *store) owe(kind repeatKind, subject record.Subject, now time.Time) (owed []string) {
	if s.history != nil {
		s.beginRepeat(subject, now)
	}
	for k, e := range s.entries {
		switch {
		case subject == record.SubjectNodes && e.Node != nil && len(e.Node.Interfaces) > 0:
			owed = append(owed, e.Node.Name)
		case subject == record.SubjectJobs && e.Job != nil && e.Job.Stage() == jobrules.StageRunning:
			owed = append(owed, e.Job.Run.ID)
		default:
			continue
		}
		e.repeat = max(e.repeat, kind)
		s.schedule(k, e)
	}
	return owed
}

// resumeRepeats begins again those that a restart has cut short, since a history needs all of a baseline's records.
func (s *store) resumeRepeats() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for subject := range s.history.streams {
		if s.history.source.sequenceOf(subject).Owed {
			s.owe(catchUp, subject, time.Now())
		}
	}
}

func (s *store) loadOwedRepeats(ctx context.Context) error {
	for _, kind := range []repeatKind{catchUp, resend} {
		value, err := s.storage.Get(ctx, kind.storageKey())
		if err != nil {
			return err
		}
		asked, _ := time.Parse(time.RFC3339Nano, string(value)) // Without one, nothing is owed.
		for _, e := range s.entries {
			if e.LastTime.Before(asked) {
				e.repeat = kind
			}
		}
	}
	return nil
}

// planRepeat gives the time at which the key's record is repeated, or zero.
// Each key has its own phase within refresh_interval, so that repeats are spread out.
func (s *store) planRepeat(k key, e *entry) time.Time {
	if s.refreshInterval == 0 && e.repeat == noRepeat {
		return time.Time{}
	}
	switch _, open := e.refresh(); {
	case !open:
		e.nextRefresh = time.Time{}
	case e.repeat != noRepeat:
		e.nextRefresh = time.Now()
	case e.nextRefresh.IsZero():
		phase := maphash.Comparable(s.seed, k) >> 1
		e.nextRefresh = time.Now().Add(s.refreshInterval - time.Duration(phase)%s.refreshInterval)
	}
	return e.nextRefresh
}

func (tx *txn) repeatIfDue(k key) {
	e := tx.edit(k)
	if e.nextRefresh.IsZero() || tx.now.Before(e.nextRefresh) {
		return
	}
	if e.nextRefresh = (time.Time{}); tx.store.refreshInterval > 0 {
		e.nextRefresh = tx.now.Add(tx.store.refreshInterval)
	}
	if event, open := e.refresh(); open && (e.repeat != noRepeat || len(e.unsent) == 0) {
		event.CatchUp, e.repeat = e.repeat == catchUp, noRepeat
		tx.emit(e, event)
	}
}
