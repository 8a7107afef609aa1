// Package peer lets a component reach another of the same collector, for the few questions that no pipeline can carry.
// Components never import each other, so it goes through the other's factory, and either works without the other.
package peer

import "go.opentelemetry.io/collector/component"

// Factory gives the factory of a type of component, if the collector was built with it and it implements T.
func Factory[T any](host component.Host, kind component.Kind, componentType string) (factory T, found bool) {
	if factories, ok := host.(interface {
		GetFactory(component.Kind, component.Type) component.Factory
	}); ok {
		factory, found = factories.GetFactory(kind, component.MustNewType(componentType)).(T)
	}
	return factory, found
}

// Repeater is the factory of the lifecycle processor. Exporters start before processors, and may call it as they do.
type Repeater interface {
	// Repeat has the present records of these runs and nodes sent again.
	Repeat(jobIDs, nodes []string)
	// CatchUp does that for all that are open, with records that are marked as no news. It may also be called while the
	// processors run. It does not wait for the repeats, which outlast a restart.
	CatchUp()
}

// FindRepeater gives the Repeater, if the collector was built with the lifecycle processor.
func FindRepeater(host component.Host) (repeater Repeater, found bool) {
	return Factory[Repeater](host, component.KindProcessor, "lifecycle")
}
