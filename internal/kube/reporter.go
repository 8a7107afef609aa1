package kube

import (
	"context"
	"fmt"
	"sync"

	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// target is a watch, or API discovery.
type target struct {
	resource  string
	namespace string
	// optionalGroup is set if the receiver works without permission to read it.
	optionalGroup string
}

func (t target) String() string {
	if t.namespace == "" {
		return t.resource
	}
	return t.resource + " in namespace " + t.namespace
}

// reporter counts every failed read, logs a target's failure once however often it is retried,
// and keeps the component's status.
type reporter struct {
	Settings

	mu sync.Mutex
	// failing has the error of each target whose last read failed.
	failing map[target]error
	// degraded is set while the component's status is not OK.
	degraded bool
}

func degrades(what target, err error) bool {
	return what.optionalGroup == "" || !apierrors.IsForbidden(err)
}

func (r *reporter) failed(what target, err error) {
	r.WatchErrors.Add(context.Background(), 1,
		metric.WithAttributes(attribute.Stringer("receiver", r.ID), attribute.String("resource", what.resource)))
	forbidden := apierrors.IsForbidden(err)

	r.mu.Lock()
	defer r.mu.Unlock()
	if degrades(what, err) {
		r.degraded = true
		componentstatus.ReportStatus(r.Host, componentstatus.NewRecoverableErrorEvent(fmt.Errorf("cannot read %s: %w", what, err)))
	} else {
		defer r.clearStatus()
	}
	before := r.failing[what]
	if r.failing[what] = err; before != nil && apierrors.IsForbidden(before) == forbidden {
		return
	}
	level := zap.WarnLevel
	for other, otherErr := range r.failing {
		if other != what && !degrades(what, err) && apierrors.IsForbidden(otherErr) && other.optionalGroup == what.optionalGroup {
			level = zap.InfoLevel
		}
	}
	message := "Cannot read from the API server; retrying, and nothing is taken as deleted"
	if forbidden {
		message = "Forbidden to read a resource; grant list and watch on it. Nothing is taken as deleted"
	}
	r.Logger.Log(level, message, zap.Stringer("watch", what), zap.Error(err))
}

func (r *reporter) recovered(what target) {
	if r.forget(what) {
		r.Logger.Info("Reading from the API server again", zap.Stringer("watch", what))
	}
}

// forget reports whether the target was failing.
func (r *reporter) forget(what target) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, known := r.failing[what]; !known {
		return false
	}
	delete(r.failing, what)
	r.clearStatus()
	return true
}

// clearStatus reports that all is well again, if it is.
func (r *reporter) clearStatus() {
	if !r.degraded {
		return
	}
	for other, err := range r.failing {
		if degrades(other, err) {
			return
		}
	}
	r.degraded = false
	componentstatus.ReportStatus(r.Host, componentstatus.NewEvent(componentstatus.StatusOK))
}
