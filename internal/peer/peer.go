// Package peer lets a component reach another of the same collector, for the few questions that no pipeline can carry.
// Components never import each other, so it goes through the other's factory, and either works without the other.
package peer

import (
	"context"

	"go.opentelemetry.io/collector/component"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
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

// RunReader is an exporter that can read back what its backend holds.
type RunReader interface {
	// ReadRuns gives the cluster's runs that are open, and the finished ones too if stateIsNew is set or its own state may be old.
	// After an error it is asked again.
	ReadRuns(ctx context.Context, cluster string, stateIsNew bool) ([]record.DeliveredRun, error)
}

// RunTaker is the factory of the lifecycle processor, which after a start takes up the runs that its state lacks.
type RunTaker interface {
	AddRunReader(reader RunReader) (remove func())
}

// FindRunTaker gives the RunTaker, if the collector was built with the lifecycle processor.
func FindRunTaker(host component.Host) (taker RunTaker, found bool) {
	return Factory[RunTaker](host, component.KindProcessor, "lifecycle")
}
