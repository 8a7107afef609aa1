package pipeline

import (
	"context"
	"net/http"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensionmiddleware"
)

// host is the extensions of a pipeline.
type host map[component.ID]component.Component

func (h host) GetExtensions() map[component.ID]component.Component { return h }

// middleware replaces the exporter's transport.
type middleware struct {
	component.StartFunc
	component.ShutdownFunc
	transport http.RoundTripper
}

func (m middleware) GetHTTPRoundTripper(context.Context) (extensionmiddleware.WrapHTTPRoundTripperFunc, error) {
	return func(context.Context, http.RoundTripper) (http.RoundTripper, error) { return m.transport, nil }, nil
}
