package delivery

import (
	"context"
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/computejob"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/outbox"
)

const (
	// readTimeout keeps a server whose reads hang from holding up its writes for long.
	readTimeout = 5 * time.Second
	// slowReadTimeout takes its place once the server has been read. It is that of a write by default.
	slowReadTimeout = 30 * time.Second
	maxFailedReads  = 3
)

// These are how long reads must have failed before writes go on without them. Delivery must work on a server whose reads never do.
const (
	patienceAtFirst = 5 * time.Second
	// A server that lists its jobs may still be unable to give a single one.
	patienceAfterList = time.Hour
	patienceAfterRead = time.Duration(math.MaxInt64)
)

// failedReads counts those since the last read that worked, or the last write that failed too, as in an outage.
type failedReads struct {
	mu       sync.Mutex
	count    int
	since    time.Time
	patience time.Duration
}

// add reports whether writes should go on without reads.
func (f *failedReads) add() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.count == 0 {
		f.since = time.Now()
	}
	f.count++
	return f.count > maxFailedReads && time.Since(f.since) >= max(f.patience, patienceAtFirst)
}

func (f *failedReads) timeout() time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.patience > 0 {
		return slowReadTimeout
	}
	return readTimeout
}

func (f *failedReads) readHasWorked() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.patience == patienceAfterRead
}

func (f *failedReads) reset() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.count = 0
}

// extendPatience is called when the server has shown that it can be read.
func (f *failedReads) extendPatience(to time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.patience = max(f.patience, to)
}

// readFirst keeps a guess, and a record that may come from a lost or old state, from replacing an outcome or moving a start.
// It gives the payload to send, or else nil and the reply that stands for the call.
func (s *Sender) readFirst(ctx context.Context, k outbox.Key, e outbox.Entry) (*outbox.Payload, computejob.Reply) {
	p := e.Pending
	uninformed := e.Time.UnixNano() < s.informedSince.Load()
	if k.Kind != outbox.KindJob || !p.Yields && !uninformed && !e.Outcome.Kept {
		return p, computejob.Reply{}
	}
	ctx, cancel := context.WithTimeout(ctx, s.failedReads.timeout())
	defer cancel()
	held, answer := s.api.ReadJob(ctx, k.ID)
	if held != nil || answer.NoSuchKey {
		s.failedReads.extendPatience(patienceAfterRead)
	} else if answer.Status == http.StatusNotFound && s.failedReads.readHasWorked() {
		answer.Result = computejob.Retry // The server has the call, so this comes from a proxy before it.
	}
	if answer.Result == computejob.Delivered {
		s.failedReads.reset()
	} else if !s.failedReads.add() {
		return nil, answer
	}
	if held == nil {
		return p, computejob.Reply{}
	}
	otherStart := !held.Start.IsZero() && held.Start.Unix() != p.Start.Unix()
	otherEnd := (!p.Corrected || e.Outcome.Kept) && (held.RecordState() != p.State || held.End.Unix() != p.End.Unix())
	if held.RecordState().Final() && (p.Yields || otherStart || otherEnd) {
		return nil, computejob.Reply{Result: computejob.Delivered, Status: answer.Status}
	}
	if otherStart {
		p = new(*p)
		if p.Start = held.Start; p.State.Final() && p.End.Before(p.Start) {
			p.End = p.Start
		}
	}
	return p, computejob.Reply{}
}
