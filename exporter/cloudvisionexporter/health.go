package cloudvisionexporter

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.uber.org/zap"
)

// maxRefusedEnds bounds the keys that health remembers after the outbox has let go of them.
const maxRefusedEnds = 100

// failure is a key's last call, which must be repeated.
type failure struct {
	reply   *reply
	nextTry time.Time
}

// health logs failed calls and writes, and sums them up as the component's status. That is never worse than
// recoverable: restarting the collector mends none of them.
type health struct {
	host   component.Host
	logger *zap.Logger

	mu sync.Mutex
	// failing holds the keys whose last call must be repeated; callErr is nil when there are none.
	failing    map[key]failure
	callErr    error
	storageErr error
	reported   string
	// latest has each operation's last failure. Keys that failed alike share it, as an outage may meet them all.
	latest map[operation]*reply
	// refusedEnds holds keys whose finish or removal was refused since the start.
	refusedEnds map[key]struct{}
	// logs has one log for each fix, so that an outage does not hide a bad token.
	logs       map[string]*throttledLog
	storageLog *throttledLog
	// failureLogged is set from a logged failure until the log says that calls work again.
	failureLogged bool
	delivered     bool
}

func newHealth(host component.Host, logger *zap.Logger) *health {
	return &health{
		host:        host,
		logger:      logger,
		failing:     map[key]failure{},
		latest:      map[operation]*reply{},
		refusedEnds: map[key]struct{}{},
		logs:        map[string]*throttledLog{},
		storageLog:  newThrottledLog(logger, failureLogInterval, 1),
	}
}

func (h *health) failed(k key, op operation, answer reply, nextTry time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if latest := h.latest[op]; latest == nil || *latest != answer {
		h.latest[op] = &answer
	}
	h.failing[k] = failure{h.latest[op], nextTry}
	level, message := zap.WarnLevel, "A call to CloudVision failed; everything is kept and tried again"
	if answer.result == resultSetupError {
		level, message = zap.ErrorLevel, "Cannot deliver to CloudVision; everything is kept and tried again every 30 s: "+answer.fix
	}
	if h.logs[answer.fix] == nil {
		h.logs[answer.fix] = newThrottledLog(h.logger, failureLogInterval, 1)
	}
	logged := h.logs[answer.fix].log(level, message,
		zap.String(string(k.kind), k.id), zap.String("error", answer.detail), zap.Int("failing_keys", len(h.failing)))
	h.failureLogged = h.failureLogged || logged
	if logged || h.callErr == nil {
		h.callErr = fmt.Errorf("%s: %s", cmp.Or(answer.fix, "a call to CloudVision failed"), answer.detail)
		h.report()
	}
}

func (h *health) answered(k key, answer reply) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if answer.result == resultDelivered && !h.delivered {
		h.delivered = true
		h.logger.Info("CloudVision has taken a first record since the start", zap.String(string(k.kind), k.id))
	}
	delete(h.failing, k)
	if len(h.failing) > 0 || h.callErr == nil {
		return
	}
	if h.failureLogged {
		h.logger.Info("CloudVision answers all calls again")
	}
	h.callErr, h.failureLogged = nil, false
	h.report()
}

// failures gives the key's own failure, if it has one, and the operation's last.
func (h *health) failures(k key, op operation) (own failure, latest *reply) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.failing[k], h.latest[op]
}

// worstFailure gives a set-up error if any key waits for one to be mended, else the failure that is retried last, else nil.
func (h *health) worstFailure() *reply {
	h.mu.Lock()
	defer h.mu.Unlock()
	var worst failure
	for _, f := range h.failing {
		if f.reply.result == resultSetupError {
			return f.reply
		}
		if f.nextTry.After(worst.nextTry) {
			worst = f
		}
	}
	return worst.reply
}

func (h *health) noteRefusedEnd(k key, refused bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !refused {
		delete(h.refusedEnds, k)
	} else if len(h.refusedEnds) < maxRefusedEnds {
		h.refusedEnds[k] = struct{}{}
	}
}

func (h *health) keysWithRefusedEnds() []key {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Keys(h.refusedEnds))
}

// wrote takes the outcome of a write to storage.
func (h *health) wrote(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil {
		h.storageLog.log(zap.ErrorLevel, "Cannot write to storage; until that is mended, new records are refused and must be sent again", zap.Error(err))
	}
	h.storageErr = err
	h.report()
}

func (h *health) report() {
	err, status := cmp.Or(h.storageErr, h.callErr), ""
	if err != nil {
		status = err.Error()
	}
	if status == h.reported {
		return
	}
	h.reported = status
	if err != nil {
		componentstatus.ReportStatus(h.host, componentstatus.NewRecoverableErrorEvent(err))
	} else {
		componentstatus.ReportStatus(h.host, componentstatus.NewEvent(componentstatus.StatusOK))
	}
}
