package postgresstorageextension

import (
	"cmp"
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/fabricjobs/otelcol-cloudvision/extension/postgresstorageextension/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
)

// failureLogInterval is how often a failure that goes on is logged again.
const failureLogInterval = time.Minute

// status is where this replica stands.
type status struct {
	// term is nil on a standby.
	term   *election.Term
	number int64
	// running is set once the term's components have started.
	running bool
	// leader is the replica that a standby last saw with the lease, or "".
	leader string
	// leaseErr is that of the last attempt on the lease. startErr is that of this replica's last term.
	leaseErr, startErr error
	// clusterErr says why this replica may not lead. clusterUnchecked is set if it may not ask which cluster it is in.
	clusterErr       error
	clusterUnchecked bool
	// lostAt is when the database was last found to have lost commits, or zero. lostForGood is set unless they were all made again.
	lostAt      time.Time
	lostForGood bool
}

// failure leaves out a failed start once another replica leads, as this one cannot try again before that one's term is over.
func (s status) failure() error {
	if s.leader != "" {
		return cmp.Or(s.leaseErr, s.clusterErr)
	}
	return cmp.Or(s.leaseErr, s.clusterErr, s.startErr)
}

// health keeps the status, and tells the log, the metrics and the Collector of its changes.
// The last never hears of worse than a recoverable error, since a restart mends none and loses the changes that wait.
type health struct {
	host      component.Host
	logger    *zap.Logger
	telemetry *metadata.TelemetryBuilder

	mu       sync.Mutex
	now      status
	leaseLog *rate.Sometimes
}

func newHealth(host component.Host, logger *zap.Logger, telemetry *metadata.TelemetryBuilder) *health {
	// An alert on increase() misses the first errors of a series that did not begin at 0.
	telemetry.ExtensionPostgresStorageLeaseErrors.Add(context.Background(), 0)
	return &health{host: host, logger: logger.WithOptions(zap.AddStacktrace(zap.FatalLevel)), telemetry: telemetry}
}

func (h *health) status() status {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.now
}

func (h *health) change(edit func(*status)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	before := h.now
	edit(&h.now)
	if before.leaseErr != nil && h.now.leaseErr == nil {
		h.logger.Info("PostgreSQL answers again")
	}
	switch was, is := before.failure(), h.now.failure(); {
	case was == nil && is != nil:
		componentstatus.ReportStatus(h.host, componentstatus.NewRecoverableErrorEvent(is))
	case was != nil && is == nil:
		componentstatus.ReportStatus(h.host, componentstatus.NewEvent(componentstatus.StatusOK))
	}
}

func (h *health) leaseFailed(err error) {
	h.telemetry.ExtensionPostgresStorageLeaseErrors.Add(context.Background(), 1)
	h.change(func(s *status) {
		if s.leaseErr == nil {
			h.leaseLog = &rate.Sometimes{Interval: failureLogInterval}
		}
		s.leaseErr = err
		h.leaseLog.Do(func() {
			h.logger.Error("Cannot use PostgreSQL; this replica keeps trying, and sends nothing to CloudVision without the lease", zap.Error(err))
		})
	})
}

func (h *health) standsBy(leader string) {
	h.change(func(s *status) {
		if leader != "" && leader != s.leader {
			h.logger.Info("This replica is a standby", zap.String("leader", leader))
		}
		s.leader, s.leaseErr = leader, nil
	})
}

func (h *health) elected(term *election.Term, number int64) {
	h.logger.Info("This replica has the lease, and starts its components", zap.Int64("term", number))
	h.change(func(s *status) { s.term, s.number, s.running, s.leader, s.leaseErr = term, number, false, "", nil })
}

func (h *health) started() {
	h.logger.Info("This replica leads")
	h.change(func(s *status) { s.running, s.startErr = true, nil })
}

func (h *health) startFailed(err error) {
	h.logger.Error("A component did not start; this replica gives the lease up, and tries again later", zap.Error(err))
	h.change(func(s *status) { s.startErr = err })
}

// checkedCluster takes the reason for which this replica may not lead, or nil.
func (h *health) checkedCluster(unchecked bool, err error) {
	h.change(func(s *status) {
		if err != nil && s.clusterErr == nil {
			h.logger.Error("This replica does not stand for election", zap.Error(err))
		}
		if s.clusterErr, s.clusterUnchecked = err, unchecked; err != nil {
			s.leaseErr = nil
		}
	})
}

func (h *health) lostWrites(of component.ID, found loss) {
	fields := []zap.Field{zap.Stringer("of", of), zap.Int64("last_stored_write", found.stored), zap.Int64("last_confirmed_write", found.confirmed)}
	if found.mended {
		h.logger.Warn("PostgreSQL has lost commits, as in a failover to a replica that lagged; the state has been written again", fields...)
	} else {
		h.logger.Error("PostgreSQL has lost more commits than this replica remembers; it starts again from the state that is stored", fields...)
	}
	h.change(func(s *status) {
		s.lostForGood = !found.mended || s.lostForGood && time.Since(s.lostAt) < lossIsShown
		s.lostAt = time.Now()
	})
}

func (h *health) renewed() { h.change(func(s *status) { s.leaseErr = nil }) }

func (h *health) deposed() {
	h.logger.Warn("Another replica has taken the lease; this one stops its components")
}

func (h *health) termEnded() { h.change(func(s *status) { s.term, s.running = nil, false }) }

func (h *health) membersEnded(err error) {
	if err != nil {
		h.logger.Warn("A component did not stop cleanly at the end of the term", zap.Error(err))
	}
}

func (h *health) released(err error) {
	if err != nil {
		h.logger.Warn("Cannot hand the lease over; a standby takes it once it has expired", zap.Error(err))
	}
}
