package pipeline

import (
	"context"
	"net/http"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensionmiddleware"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// host is one process, as its components see it.
type host struct {
	extensions map[component.ID]component.Component
	registry   *registry
	// exporters has the factories of those that run, which no other process may share.
	exporters []component.Factory
}

func newHost() *host {
	r := &registry{}
	return &host{extensions: map[component.ID]component.Component{component.MustNewID("fabric_api"): r}, registry: r}
}

func (h *host) GetExtensions() map[component.ID]component.Component { return h.extensions }

// GetFactory is how the lifecycle processor finds the exporters.
func (h *host) GetFactory(kind component.Kind, componentType component.Type) component.Factory {
	for _, factory := range h.exporters {
		if kind == component.KindExporter && componentType == factory.Type() {
			return factory
		}
	}
	return nil
}

// registry stands in for the fabric_api extension.
type registry struct {
	component.StartFunc
	component.ShutdownFunc
	// answerers is by the component's id.
	answerers sync.Map
}

// Register implements fabricapi.Registry.
func (r *registry) Register(_ component.Kind, id component.ID, answerer fabricapi.Answerer) (unregister func()) {
	r.answerers.Store(id.String(), answerer)
	return func() { r.answerers.Delete(id.String()) }
}

// registered is zero unless the component runs. The host is nil before the first start.
func (h *host) registered(id string) (answerer fabricapi.Answerer) {
	if h != nil {
		found, _ := h.registry.answerers.Load(id)
		answerer, _ = found.(fabricapi.Answerer)
	}
	return answerer
}

// middleware replaces a component's HTTP transport.
type middleware struct {
	component.StartFunc
	component.ShutdownFunc
	transport http.RoundTripper
}

func (m middleware) GetHTTPRoundTripper(context.Context) (extensionmiddleware.WrapHTTPRoundTripperFunc, error) {
	return func(context.Context, http.RoundTripper) (http.RoundTripper, error) { return m.transport, nil }, nil
}
