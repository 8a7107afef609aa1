package jobhistoryexporter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/coverage"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/database"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/peer"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	// retryInterval is the pause after a failure, before the database is tried again.
	retryInterval = 2 * time.Second
	// refusalTime is how long records are refused before they are dropped. Each refusal repeats them to the other exporters.
	refusalTime = time.Minute
	// openWait is how long a start waits for the database. One that is down, or an import, must not hold up a takeover.
	openWait = 2 * time.Second
)

var errFull = errors.New("what is open fills `max_size_mib`")

// writer commits records, and has one goroutine that opens the database and keeps it within its bounds.
type writer struct {
	config    *Config
	db        *database.DB
	host      component.Host
	logger    *zap.Logger
	telemetry *telemetry
	started   span.Instant
	repeats   *repeatRequests

	// wake has the goroutine run at once.
	wake    chan struct{}
	cancel  context.CancelFunc
	stopped chan struct{}

	mu sync.Mutex
	// err is that of the last write. failingSince is zero unless the last records were not committed.
	err          error
	failingSince time.Time
	dropping     bool
	// paused is set from a failure until the goroutine has reached the database again, so that no sender waits for one that is down.
	paused bool
	// full is set while max_size_mib is used up by what must be kept.
	full bool
}

func newWriter(config *Config, db *database.DB, host component.Host, link *peer.Link, logger *zap.Logger, telemetry *telemetry) *writer {
	return &writer{
		config: config, db: db, host: host, logger: logger, telemetry: telemetry, started: span.Now(), repeats: newRepeatRequests(link, logger),
		wake: make(chan struct{}, 1), stopped: make(chan struct{}),
	}
}

// start fails only on a newer release's database. Any other trouble must not keep the collector from running.
func (w *writer) start(ctx context.Context) error {
	ctx, w.cancel = context.WithCancel(context.WithoutCancel(ctx))
	opened := make(chan error, 1)
	go func() {
		defer close(w.stopped)
		err := w.open(ctx)
		if err != nil {
			w.failed(err)
		}
		opened <- err
		w.keepHouse(ctx)
	}()
	select {
	case err := <-opened:
		if errors.Is(err, database.ErrNewerSchema) {
			return errors.Join(fmt.Errorf("cannot use %s: %w", w.db, err), w.stop())
		}
	case <-time.After(openWait):
	}
	return nil
}

// stop does not wait for a migration or an import, which the next start makes again.
func (w *writer) stop() error {
	w.cancel()
	<-w.stopped
	return w.db.Close()
}

// open opens the database if need be. One that is new has missed all that is open.
func (w *writer) open(ctx context.Context) error {
	if opened, err := w.db.Open(ctx); !opened {
		return err
	}
	return store.View(ctx, w.db, func(r store.Reader) error {
		used, err := r.HasSources()
		if err == nil && !used {
			w.repeats.link.AskForCatchUp()
		}
		return err
	})
}

// write commits the records, or fails so that their sender keeps them. After refusalTime it drops those that have numbers,
// which then show the hole. Nothing would show the loss of the others, so they are refused for as long as it takes.
func (w *writer) write(ctx context.Context, events []record.Event) error {
	left, err := w.commit(ctx, events)
	if w.telemetry.count(ctx, resultRecorded, len(events)-len(left)); err == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failingSince = cmp.Or(w.failingSince, time.Now())
	if time.Since(w.failingSince) < refusalTime || slices.ContainsFunc(left, func(event record.Event) bool { return event.Source == "" }) {
		return fmt.Errorf("cannot write the history in %s: %w", w.db, err)
	}
	if w.telemetry.count(ctx, resultLost, len(left)); !w.dropping {
		w.dropping = true
		w.logger.Warn("Records are dropped from the history, which will answer \"not known\" for this time")
	}
	return nil
}

// commit gives the records that it has not committed, with the reason.
func (w *writer) commit(ctx context.Context, events []record.Event) (left []record.Event, err error) {
	w.mu.Lock()
	paused, full, cause := w.paused, w.full, w.err
	w.mu.Unlock()
	if paused {
		return events, cause
	} else if !w.db.IsOpen() {
		return events, database.ErrNotOpen
	}
	// A sender that gives up says nothing of the database, and a big batch that was cut short would be so each time.
	ctx = context.WithoutCancel(ctx)
	var sources []coverage.Source
	var size database.FileSize
	if err := store.Update(ctx, w.db, w.started, func(tx *store.Writer) (err error) {
		for _, event := range events {
			if full && !makesRoom(event) {
				left = append(left, event)
			} else if err := tx.Record(event); err != nil {
				return err
			}
		}
		sources = tx.Sources()
		size, err = tx.Size()
		return err
	}); err != nil {
		w.failed(err)
		return events, err
	}
	if size.Used > w.config.threshold() {
		w.wakeUp()
	}
	if full {
		if len(left) > 0 {
			return left, errFull
		}
		return nil, nil
	}
	w.committed()
	w.repeats.askIfMissing(sources)
	return nil, nil
}

// makesRoom reports whether the record opens nothing that counts towards max_size_mib.
func makesRoom(event record.Event) bool {
	if event.Name == record.JobHoldings {
		return !slices.ContainsFunc(event.Holdings, func(h record.Holding) bool { return h.End.IsZero() })
	}
	return event.Name == record.JobFinished || event.Name == record.NodeRemoved || event.Name == record.SourceCoverage || event.Name == record.NodeHealth
}

func (w *writer) wakeUp() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// failed reports no status worse than recoverable, since restarting the collector would only hold up the other exporters.
func (w *writer) failed(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.logger.Error("Cannot write the history. "+w.db.Fix(), zap.Error(err))
		componentstatus.ReportStatus(w.host, componentstatus.NewRecoverableErrorEvent(fmt.Errorf("writing %s: %w", w.db, err)))
	}
	w.err, w.paused = err, true
	w.wakeUp()
}

// reached lets records be tried again. If some have failed, only one that is committed shows that all is well: a full disk takes a small write.
func (w *writer) reached() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.paused = false; w.failingSince.IsZero() {
		w.recovered()
	}
}

func (w *writer) committed() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.paused {
		w.failingSince, w.dropping = time.Time{}, false
		w.recovered()
	}
}

// recovered needs mu held.
func (w *writer) recovered() {
	if w.err != nil {
		w.err = nil
		w.logger.Info("The history is written again")
		componentstatus.ReportStatus(w.host, componentstatus.NewEvent(componentstatus.StatusOK))
	}
}

func (w *writer) present() coverage.Present {
	w.mu.Lock()
	defer w.mu.Unlock()
	present := coverage.Present{Now: span.Now(), Started: w.started, WriteError: w.err}
	if w.full && !w.failingSince.IsZero() {
		present.WriteError = cmp.Or(w.err, errFull)
	}
	return present
}
