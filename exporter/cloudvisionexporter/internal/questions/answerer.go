// Package questions turns the state of the outbox and of the delivery into the answers of fabric_api.
package questions

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/computejob"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/delivery"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/outbox"
	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// Answerer has the parts of a running exporter that its answers come from.
type Answerer struct {
	Outbox *outbox.Outbox
	Sender *delivery.Sender
	Health *delivery.Health
	Term   *election.Term
	Intake func() IntakeStatus
	// Client is nil in a dry run that has no credentials, or whose settings give ClientErr.
	Client             *computejob.Client
	ClientErr          error
	InsecureSkipVerify bool
}

// IntakeStatus is what has been wrong with the records that the exporter was given. Such a record leaves no entry.
type IntakeStatus struct {
	// MissingProcessor is set once a receiver's own record has arrived.
	MissingProcessor bool
	// LastWithoutLocation is when a record was last refused for having none.
	LastWithoutLocation time.Time
	// LastInvalid is when a record was last dropped, and InvalidError why.
	LastInvalid  time.Time
	InvalidError error
}

// Register offers the exporter to fabric_api.
func (a *Answerer) Register(host component.Host, id component.ID) (unregister func()) {
	return fabricapi.Register(host, component.KindExporter, id, fabricapi.Answerer{
		Checks: []fabricapi.CheckFunc{a.checkIntake, a.checkConnection, a.checkDelivery},
		Stage:  a, Resender: a, Reconciler: a,
	})
}

// Resend implements fabricapi.Resender. It leaves to a processor in this collector the keys that came from that.
func (a *Answerer) Resend(ctx context.Context) (named fabricapi.Keys, err error) {
	keys, due, err := a.Outbox.Resend(ctx)
	if err != nil {
		return named, err
	}
	a.Sender.Schedule(due)
	for _, k := range keys {
		if k.Kind == outbox.KindJob {
			named.Runs = append(named.Runs, k.ID)
		} else {
			named.Nodes = append(named.Nodes, k.Unqualified().ID)
		}
	}
	return named, nil
}

func advice(answer computejob.Reply) string { return fabricapi.Sentence(answer.Advice()) }
