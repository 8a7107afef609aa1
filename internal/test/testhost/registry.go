package testhost

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
)

// registry stands in for the fabric_api extension.
type registry struct {
	component.StartFunc
	component.ShutdownFunc
	answerers sync.Map
}

func registryID() component.ID { return component.MustNewID("fabric_api") }

// Register implements fabricapi.Registry.
func (r *registry) Register(_ component.Kind, id component.ID, answerer any) (unregister func()) {
	r.answerers.Store(id, answerer)
	return func() { r.answerers.Delete(id) }
}

// Registered gives the running component of that id as fabric_api would ask it.
func Registered[T any](tb testing.TB, host *Host, id component.ID) T {
	tb.Helper()
	answerer, _ := host.Extensions[registryID()].(*registry).answerers.Load(id)
	typed, ok := answerer.(T)
	require.True(tb, ok, "%s has registered a %T", id, answerer)
	return typed
}
