package page

import (
	"context"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

const (
	spanParam   = "span"
	defaultSpan = "24h"
)

type whoBody struct {
	Type  string
	Name  string
	Ports paged[fabricapi.Port]
	// Holders are those at the moment.
	Holders  paged[holderCard]
	Spans    []span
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

// span is a choice of how far the timeline goes back.
type span struct {
	link
	Current bool
}

type holderTimeline struct {
	Axis axis
	// Unknown is the part for which the history may lack holders, or nil.
	Unknown  *bar
	Rows     paged[holderRow]
	Holdings paged[holdingRow]
	// Later is empty in a view of now.
	Earlier, Later string
}

type holderRow struct {
	Job  link
	Bars []holdingBar
}

type holdingRow struct {
	fabricapi.Holding
	// Job is empty in the view of a job.
	Job   link
	Links portLinks
}

func (s *server) who(ctx context.Context, r *request) view {
	spans, length, err := parseSpan(r)
	if err != nil {
		return problemView(r, err)
	}
	cards := paging{param: "holders", anchor: "holders", size: 12}
	holders, err := s.service.Who(ctx, fabricapi.Query{Name: r.name, At: r.at, Limit: cards.limit(r)})
	if err != nil {
		return s.explainInstead(ctx, r, err)
	}
	timeline, err := s.holderTimeline(ctx, r, holders.Moment, length)
	if err != nil {
		return problemView(r, err)
	}
	thing := holders.Thing
	body := whoBody{
		Type:     thingType(thing.Type),
		Name:     thing.Name,
		Ports:    pageOf(r, paging{param: "ports", anchor: "ports", size: 32}, thing.Ports, 0),
		Holders:  mapPage(pageOf(r, cards, holders.Holders, holders.Omitted), newHolderCard),
		Spans:    spans,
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

func parseSpan(r *request) (spans []span, length time.Duration, err error) {
	asked := r.query.Get(spanParam)
	for _, choice := range []struct {
		name   string
		length time.Duration
	}{{"15m", 15 * time.Minute}, {"1h", time.Hour}, {"6h", 6 * time.Hour}, {defaultSpan, day}, {"7d", 7 * day}, {"30d", 30 * day}} {
		current := choice.name == asked || asked == "" && choice.name == defaultSpan
		if current {
			length = choice.length
		}
		spans = append(spans, span{link{choice.name, r.with(spanParam, choice.name) + "#over-time"}, current})
	}
	if length == 0 {
		return nil, 0, fabricapi.Errorf(fabricapi.Invalid, "%.60q is no span; write 15m, 1h, 6h, 24h, 7d or 30d", asked)
	}
	return spans, length, nil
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

func (s *server) holderTimeline(ctx context.Context, r *request, end fabricapi.Moment, length time.Duration) (holderTimeline, error) {
	since := end.At.Add(-length)
	rows := paging{param: "runs", anchor: "over-time", size: 20}
	answer, err := s.service.Who(ctx, fabricapi.Query{Name: r.name, At: r.at, Since: since, Limit: rows.limit(r)})
	if err != nil {
		return holderTimeline{}, err
	}
	t := holderTimeline{Axis: newAxis(since, end.At, r.zone), Earlier: r.atTime(since.Truncate(time.Second))}
	if next := end.At.Add(length); next.Before(r.now) {
		t.Later = r.atTime(next)
	} else if !r.at.IsZero() {
		t.Later = r.atTime(time.Time{})
	}
	if !end.Known {
		t.Unknown = new(t.Axis.bar(since, end.At))
	} else if end.KnownSince.After(since) {
		t.Unknown = new(t.Axis.bar(since, end.KnownSince))
	}

	holders := pageOf(r, rows, answer.Holders, answer.Omitted)
	t.Rows = mapPage(holders, func(holder fabricapi.Holder) holderRow {
		card := newHolderCard(holder)
		return holderRow{r.runLink(holder.Run, r.during(card.From, card.Until)), t.Axis.holdingBars(holder.Holdings)}
	})
	type held struct {
		run     *fabricapi.Run
		holding *fabricapi.Holding
	}
	var all []held
	for _, holder := range holders.Items {
		for i := range holder.Holdings {
			all = append(all, held{&holder.Run, &holder.Holdings[i]})
		}
	}
	t.Holdings = mapPage(pageOf(r, paging{param: "nics", anchor: "nics", size: 32}, all, 0), func(h held) holdingRow {
		return holdingRow{*h.holding, r.runLink(*h.run, r.during(h.holding.From, h.holding.Until)), r.holdingLinks(h.run.Cluster, *h.holding)}
	})
	return t, nil
}
