package pipeline

import (
	"context"
	"net/http"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensionmiddleware"
	"go.opentelemetry.io/collector/processor"
)

// host is one process, as its components see it.
type host struct {
	extensions map[component.ID]component.Component
	registry   *registry
	// processors, if set, keeps what exporters ask of the processor, so no other process may share it.
	processors processor.Factory
}

func newHost() *host {
	r := &registry{}
	return &host{extensions: map[component.ID]component.Component{component.MustNewID("fabric_api"): r}, registry: r}
}

func (h *host) GetExtensions() map[component.ID]component.Component { return h.extensions }

// GetFactory is how an exporter reaches the lifecycle processor.
func (h *host) GetFactory(kind component.Kind, componentType component.Type) component.Factory {
	if h.processors == nil || kind != component.KindProcessor || componentType != h.processors.Type() {
		return nil
	}
	return h.processors
}

// registry stands in for the fabric_api extension.
type registry struct {
	component.StartFunc
	component.ShutdownFunc
	// answerers has a registration for each key.
	answerers sync.Map
}

type registration struct {
	kind component.Kind
	id   component.ID
}

// Register implements fabricapi.Registry.
func (r *registry) Register(kind component.Kind, id component.ID, answerer any) (unregister func()) {
	r.answerers.Store(registration{kind, id}, answerer)
	return func() { r.answerers.Delete(registration{kind, id}) }
}

// registered gives the running component of a kind that implements T, or nil. The host is nil before the first start.
func registered[T any](h *host, kind component.Kind) (found T) {
	if h == nil {
		return found
	}
	for key, answerer := range h.registry.answerers.Range {
		if typed, ok := answerer.(T); ok && key.(registration).kind == kind {
			return typed
		}
	}
	return found
}

// middleware replaces the exporter's transport.
type middleware struct {
	component.StartFunc
	component.ShutdownFunc
	transport http.RoundTripper
}

func (m middleware) GetHTTPRoundTripper(context.Context) (extensionmiddleware.WrapHTTPRoundTripperFunc, error) {
	return func(context.Context, http.RoundTripper) (http.RoundTripper, error) { return m.transport, nil }, nil
}
