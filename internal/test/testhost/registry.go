package testhost

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// registry stands in for the fabric_api extension.
type registry struct {
	component.StartFunc
	component.ShutdownFunc
	answerers sync.Map
}

func registryID() component.ID { return component.MustNewID("fabric_api") }

// Register implements fabricapi.Registry.
func (r *registry) Register(_ component.Kind, id component.ID, answerer fabricapi.Answerer) (unregister func()) {
	r.answerers.Store(id, answerer)
	return func() { r.answerers.Delete(id) }
}

// Registered gives the running component of that id as fabric_api would ask it.
func Registered(tb testing.TB, host *Host, id component.ID) fabricapi.Answerer {
	tb.Helper()
	answerer, found := host.Extensions[registryID()].(*registry).answerers.Load(id)
	require.True(tb, found, "%s has not registered", id)
	return answerer.(fabricapi.Answerer)
}

// Check makes all the checks of the running component of that id.
func Check(tb testing.TB, host *Host, id component.ID) (checks []fabricapi.Check) {
	tb.Helper()
	for _, check := range Registered(tb, host, id).Checks {
		checks = append(checks, check(tb.Context())...)
	}
	return checks
}
