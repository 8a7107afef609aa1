package page

import (
	"context"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

type whoBody struct {
	Type  string
	Name  string
	Ports paged[fabricapi.Port]
	// Holders are those at the moment.
	Holders  paged[holderCard]
	Timeline holderTimeline
	// Explained is set for a node.
	Explained explained
}

// holderCard sums up what a run held of the thing.
type holderCard struct {
	fabricapi.Holder
	// From is when the first of the holdings began. Until is when the last ended, or zero.
	From, Until           time.Time
	Nodes, NICs           int
	Inferred, Approximate bool
}

type holdingRow struct {
	fabricapi.Holding
	// Job is empty in the view of a job.
	Job   link
	Links portLinks
}

func (s *server) who(ctx context.Context, r *request) view {
	cards := paging{param: "holders", anchor: "holders", size: 12}
	holders, err := s.service.Who(ctx, fabricapi.Query{Name: r.name, At: r.at, Limit: cards.limit(r)})
	if err != nil {
		return s.explainInstead(ctx, r, err)
	}
	timeline, err := s.holderTimeline(ctx, r, holders.Moment)
	if err != nil {
		return problemView(r, err)
	}
	thing := holders.Thing
	body := whoBody{
		Type:     thingType(thing.Type),
		Name:     thing.Name,
		Ports:    pageOf(r, paging{param: "ports", anchor: "ports", size: 32}, thing.Ports, 0),
		Holders:  mapPage(pageOf(r, cards, holders.Holders, holders.Omitted), newHolderCard),
		Timeline: timeline,
	}
	if thing.Type == fabricapi.ThingNode {
		body.Explained = s.askExplain(ctx, thing.Name).only(fabricapi.SubjectNode, "")
	}
	return view{template: "who.html", Title: thing.Name, Moment: &holders.Moment, Body: body}
}

func thingType(thing fabricapi.ThingType) string {
	switch thing {
	case fabricapi.ThingMAC:
		return "MAC"
	case fabricapi.ThingNIC:
		return "NIC"
	default:
		return words(thing)
	}
}

func newHolderCard(holder fabricapi.Holder) holderCard {
	card := holderCard{Holder: holder}
	for i, h := range holder.Holdings {
		if i == 0 || h.From.Before(card.From) {
			card.From = h.From
		}
		card.Until = later(card.Until, h.Until)
		card.Inferred = card.Inferred || h.Inferred
		card.Approximate = card.Approximate || h.Approximate
	}
	if slices.ContainsFunc(holder.Holdings, func(h fabricapi.Holding) bool { return h.Until.IsZero() }) {
		card.Until = time.Time{}
	}
	card.Nodes = distinct(holder.Holdings, func(h fabricapi.Holding) string { return h.Node })
	card.NICs = distinct(holder.Holdings, func(h fabricapi.Holding) string { return h.MAC })
	return card
}

// distinct counts the values of a field, but for the empty one.
func distinct(holdings []fabricapi.Holding, field func(fabricapi.Holding) string) int {
	values := map[string]bool{}
	for _, h := range holdings {
		values[field(h)] = true
	}
	delete(values, "")
	return len(values)
}
