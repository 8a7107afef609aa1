package kube

import (
	"fmt"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Observer is where a client's troubles are shown.
type Observer struct {
	Logger *zap.Logger
	// Host receives the component's status.
	Host component.Host
	// CountError is called for each failed attempt to list or watch.
	CountError func(resource string)
}

// target is something that is read again and again.
type target struct {
	resource  string
	namespace string
}

func (t target) String() string {
	if t.namespace == "" {
		return t.resource
	}
	return t.resource + " in namespace " + t.namespace
}

type trouble struct {
	forbidden bool
	// degrades is false for what the receiver can do without.
	degrades bool
}

// health logs each trouble once however often it is retried, and sums all up as the component's status.
type health struct {
	Observer

	mu       sync.Mutex
	troubles map[target]trouble
	degraded bool
}

func newHealth(observer Observer) *health {
	return &health{Observer: observer, troubles: map[target]trouble{}}
}

func (h *health) failed(what target, optional bool, err error) {
	h.CountError(what.resource)
	forbidden := apierrors.IsForbidden(err)
	now := trouble{forbidden: forbidden, degrades: !optional || !forbidden}

	h.mu.Lock()
	defer h.mu.Unlock()
	if now.degrades {
		h.degraded = true
		componentstatus.ReportStatus(h.Host, componentstatus.NewRecoverableErrorEvent(fmt.Errorf("cannot read %s: %w", what, err)))
	}
	if before, known := h.troubles[what]; known && before == now {
		return
	}
	h.troubles[what] = now
	message := "Cannot read from the API server; retrying, and nothing is taken as deleted"
	if forbidden {
		message = "Forbidden to read a resource; grant list and watch on it. Nothing is taken as deleted"
	}
	h.Logger.Warn(message, zap.Stringer("watch", what), zap.Error(err))
}

func (h *health) recovered(what target) {
	if h.forget(what) {
		h.Logger.Info("Reading from the API server again", zap.Stringer("watch", what))
	}
}

// forget drops what's trouble, and reports whether it had any.
func (h *health) forget(what target) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, known := h.troubles[what]; !known {
		return false
	}
	delete(h.troubles, what)
	for _, other := range h.troubles {
		if other.degrades {
			return true
		}
	}
	if h.degraded {
		h.degraded = false
		componentstatus.ReportStatus(h.Host, componentstatus.NewEvent(componentstatus.StatusOK))
	}
	return true
}
