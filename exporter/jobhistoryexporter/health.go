package jobhistoryexporter

import (
	"fmt"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// health knows whether records reach the database, and tells the log and the component's status when that changes.
// The status is never worse than recoverable, since restarting the collector would only hold up the other exporters.
type health struct {
	host   component.Host
	logger *zap.Logger
	engine engine

	presentSince atomic.Int64
	firstInvalid sync.Once

	mu  sync.Mutex
	err error
	// lostSince is when the first record arrived that was lost since the present period began, or forever.
	lostSince instant
}

// wrote takes the outcome of a write.
func (h *health) wrote(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case err != nil && h.err == nil:
		h.logger.Error("Cannot write the history; the other exporters are not held up. "+h.engine.fix(), zap.Error(err))
		componentstatus.ReportStatus(h.host, componentstatus.NewRecoverableErrorEvent(fmt.Errorf("writing %s: %w", h.engine, err)))
	case err == nil && h.err != nil:
		h.logger.Info("The history is written again")
		componentstatus.ReportStatus(h.host, componentstatus.NewEvent(componentstatus.StatusOK))
	}
	h.err = err
}

func (h *health) invalid(name record.Name, err error) {
	h.firstInvalid.Do(func() {
		h.logger.Warn("An invalid record is left out of the history; further ones are only counted", zap.String("event", string(name)), zap.Error(err))
	})
}

func (h *health) lost(arrived instant) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lostSince == forever {
		h.logger.Warn("Records are lost to the history, which will answer \"not known\" for this time")
	}
	h.lostSince = min(h.lostSince, arrived)
}

// resetLoss is called as a new period begins, and gives what lostSince was.
func (h *health) resetLoss() (lostSince instant) {
	h.mu.Lock()
	defer h.mu.Unlock()
	lostSince, h.lostSince = h.lostSince, forever
	return lostSince
}

// restoreLoss undoes resetLoss.
func (h *health) restoreLoss(lostSince instant) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lostSince = min(h.lostSince, lostSince)
}

func (h *health) state() (lostSince instant, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.lostSince, h.err
}

// present is when the period began that is being written, or 0.
func (h *health) present() instant { return instant(h.presentSince.Load()) }

func (h *health) setPresent(since instant) { h.presentSince.Store(int64(since)) }
