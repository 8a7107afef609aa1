// Package peer lets a component reach another of the same collector, for the few questions that no pipeline can carry.
// Components never import each other, so it goes through the other's factory, and either works without the other.
package peer

import (
	"go.opentelemetry.io/collector/component"
)

// Factory gives the factory of a type of component, if the collector was built with it and it implements T.
func Factory[T any](host component.Host, kind component.Kind, componentType string) (factory T, found bool) {
	if factories, ok := host.(interface {
		GetFactory(component.Kind, component.Type) component.Factory
	}); ok {
		factory, found = factories.GetFactory(kind, component.MustNewType(componentType)).(T)
	}
	return factory, found
}
