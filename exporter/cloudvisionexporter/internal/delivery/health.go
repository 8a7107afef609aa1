package delivery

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

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/computejob"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/outbox"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/throttle"
)

// maxRefusedEnds bounds the keys that Health remembers after the outbox has let go of them.
const maxRefusedEnds = 100

// Failure is a key's last call, which must be repeated.
type Failure struct {
	Reply   *computejob.Reply
	NextTry time.Time
}

// Health logs failed calls and writes, and sums them up as the component's status. That is never worse than
// recoverable: restarting the collector mends none of them.
type Health struct {
	host   component.Host
	logger *zap.Logger

	mu sync.Mutex
	// failing holds the keys whose last call must be repeated; callErr is nil when there are none.
	failing  map[outbox.Key]Failure
	callErr  error
	writeErr error
	readErr  error
	reported string
	// latest has each kind of call's last failure. Keys that failed alike share it, as an outage may meet them all.
	latest [callKinds]*computejob.Reply
	// refusedEnds holds keys whose finish or removal was refused since the start.
	refusedEnds map[outbox.Key]struct{}
	// logs has one log for each fix, so that an outage does not hide a bad token.
	logs       map[string]*throttle.Log
	storageLog *throttle.Log
	// failureLogged is set from a logged failure until the log says that calls work again.
	failureLogged bool
	delivered     bool
}

// NewHealth reports to the host.
func NewHealth(host component.Host, logger *zap.Logger) *Health {
	return &Health{
		host:        host,
		logger:      logger,
		failing:     map[outbox.Key]Failure{},
		refusedEnds: map[outbox.Key]struct{}{},
		logs:        map[string]*throttle.Log{},
		storageLog:  throttle.NewFailureLog(logger),
	}
}

func (h *Health) failed(k outbox.Key, kind callKind, answer computejob.Reply, nextTry time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if latest := h.latest[kind]; latest == nil || *latest != answer {
		h.latest[kind] = &answer
	}
	h.failing[k] = Failure{h.latest[kind], nextTry}
	level, message := zap.WarnLevel, "A call to CloudVision failed; everything is kept and tried again"
	if answer.Result == computejob.SetupError {
		level, message = zap.ErrorLevel, "Cannot deliver to CloudVision; everything is kept and tried again every 30 s: "+answer.Fix
	}
	if h.logs[answer.Fix] == nil {
		h.logs[answer.Fix] = throttle.NewFailureLog(h.logger)
	}
	logged := h.logs[answer.Fix].Log(level, message,
		zap.String(string(k.Kind), k.ID), zap.String("error", answer.Detail), zap.Int("failing_keys", len(h.failing)))
	h.failureLogged = h.failureLogged || logged
	if logged || h.callErr == nil {
		h.callErr = fmt.Errorf("%s: %s", cmp.Or(answer.Fix, "a call to CloudVision failed"), answer.Detail)
		h.report()
	}
}

func (h *Health) answered(k outbox.Key, answer computejob.Reply) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if answer.Result == computejob.Delivered && !h.delivered {
		h.delivered = true
		h.logger.Info("CloudVision has taken a first record since the start", zap.String(string(k.Kind), k.ID))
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

// failures gives the key's own failure, if it has one, and the last of its kind.
func (h *Health) failures(k outbox.Key, kind callKind) (own Failure, latest *computejob.Reply) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.failing[k], h.latest[kind]
}

// WorstFailure gives a set-up error if any key waits for one to be mended, else the failure that is retried last, else nil.
func (h *Health) WorstFailure() *computejob.Reply {
	h.mu.Lock()
	defer h.mu.Unlock()
	var worst Failure
	for _, f := range h.failing {
		if f.Reply.Result == computejob.SetupError {
			return f.Reply
		}
		if f.NextTry.After(worst.NextTry) {
			worst = f
		}
	}
	return worst.Reply
}

// NoteRefusedEnd takes whether CloudVision has refused the key's finish or removal for good.
func (h *Health) NoteRefusedEnd(k outbox.Key, refused bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !refused {
		delete(h.refusedEnds, k)
	} else if len(h.refusedEnds) < maxRefusedEnds {
		h.refusedEnds[k] = struct{}{}
	}
}

// KeysWithRefusedEnds gives some of those since the start.
func (h *Health) KeysWithRefusedEnds() []outbox.Key {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Keys(h.refusedEnds))
}

// Wrote takes the outcome of a write to storage.
func (h *Health) Wrote(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil {
		h.storageLog.Log(zap.ErrorLevel, "Cannot write to storage; until that is mended, new records are refused and must be sent again", zap.Error(err))
	}
	// A write that works shows that the storage answers reads too.
	h.writeErr, h.readErr = err, nil
	h.report()
}

// Read takes the outcome of a read from storage. One that works says nothing of writes, as a full disk can be read.
func (h *Health) Read(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil {
		h.storageLog.Log(zap.ErrorLevel, "Cannot read from storage; until that is mended, new records are refused and must be sent again", zap.Error(err))
	}
	h.readErr = err
	h.report()
}

func (h *Health) report() {
	err, status := cmp.Or(h.writeErr, h.readErr, h.callErr), ""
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
