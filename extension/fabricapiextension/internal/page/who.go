package page

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/times"
)

type whoBody struct {
	Type  string
	Thing fabricapi.Thing
	// IsHost is set for a node or a switch, and HasCable for what has at most a few physical ports.
	IsHost, HasCable bool
	Ports            paged[fabricapi.Port]
	PortsPart        part
	Episodes         paged[episodeRow]
	// Holders are those at the moment.
	Holders  paged[holderCard]
	Timeline holderTimeline
	// TimelineBusy is set in place of the timeline, which costs the history more than the moment does.
	TimelineBusy error
	// Explained is set for a node.
	Explained explained
}

// holderCard sums up what a run held of the thing.
type holderCard struct {
	fabricapi.Holder
	// From is when the first of the holdings began. Until is when the last ended, or zero.
	From, Until time.Time
	// ApproximateFrom and CertainUntil are to the card what they are to a holding.
	ApproximateFrom       bool
	CertainUntil          time.Time
	Nodes, NICs           int
	Inferred, Approximate bool
}

type episodeRow struct {
	Port    link
	Episode fabricapi.Episode
}

var holdingPages = paging{param: "nics", anchor: "nics", size: 32}

type holdingRow struct {
	fabricapi.Holding
	// Job is empty in the view of a job.
	Job   link
	Links portLinks
}

func (s *server) who(ctx context.Context, r *request) view {
	holders, cards, err := askPage(ctx, r, paging{param: "holders", anchor: "holders", size: 12}, s.service.Who,
		fabricapi.Query{Name: r.name, At: r.at, Offsets: fabricapi.Offsets{Ports: r.offsets.Ports}}, holdersIn)
	if err != nil {
		return s.explainInstead(ctx, r, err)
	}
	thing, ports := holders.Thing, paging{param: "ports", anchor: "ports", size: 32}
	// The view's own links stay with this thing, whatever else takes a name like the one that was typed.
	r.name = thing.LastingName()
	isHost := thing.Type == fabricapi.ThingNode || thing.Type == fabricapi.ThingSwitch
	body := whoBody{
		Type:   thingType(thing.Type),
		Thing:  thing,
		IsHost: isHost, HasCable: !isHost && thing.Type != fabricapi.ThingPod,
		Ports: pageOf(r, ports, thing.Ports),
		PortsPart: part{Noun: "NIC", Before: r.offsets.Ports, Listed: len(thing.Ports), After: thing.PortsOmitted}.
			linked(r, fabricapi.ParamPortsOffset, ports),
		Episodes: pageOf(r, paging{param: "episodes", anchor: "episodes", size: 10}, episodeRows(r, thing.Ports)),
		Holders:  mapPage(cards, func(holder fabricapi.Holder) holderCard { return newHolderCard(onThing(thing, holder)) }),
	}
	if body.Timeline, err = s.holderTimeline(ctx, r, holders.Moment); fabricapi.HasCode(err, fabricapi.Busy, fabricapi.Unavailable) {
		body.TimelineBusy = err
	} else if err != nil {
		return problemView(r, err)
	}
	if thing.Type == fabricapi.ThingNode {
		body.Explained = s.askExplain(ctx, thing.Name).only(fabricapi.SubjectNode, "")
	}
	return view{template: "who.html", Title: thing.Name, Moment: &holders.Moment, Body: body}
}

// episodeRows gives the newest first.
func episodeRows(r *request, ports []fabricapi.Port) (rows []episodeRow) {
	for _, port := range ports {
		for _, e := range port.Episodes {
			rows = append(rows, episodeRow{link{port.Node + "/" + port.NIC, r.portLinks(port, r.at).NIC.URL}, e})
		}
	}
	slices.SortStableFunc(rows, func(a, b episodeRow) int { return b.Episode.From.Compare(a.Episode.From) })
	return rows
}

func holdersIn(answer *fabricapi.Holders) ([]fabricapi.Holder, int) {
	return answer.Holders, answer.Omitted
}

func thingType(thing fabricapi.ThingType) string {
	switch thing {
	case fabricapi.ThingMAC:
		return "MAC"
	case fabricapi.ThingGUID:
		return "GUID"
	case fabricapi.ThingIP:
		return "IP address"
	case fabricapi.ThingNIC:
		return "NIC"
	default:
		return words(thing)
	}
}

// onThing gives a holder with the times for which it had the thing. A cable that is moved changes those only for a switch and its ports.
func onThing(thing fabricapi.Thing, holder fabricapi.Holder) fabricapi.Holder {
	if thing.Type == fabricapi.ThingSwitch || thing.Type == fabricapi.ThingSwitchPort {
		return holder
	}
	holder.Holdings = slices.Clone(holder.Holdings)
	for i := range holder.Holdings {
		if h := &holder.Holdings[i]; h.Whole != nil {
			h.From, h.Until, h.ApproximateFrom, h.CertainUntil = h.Whole.From, h.Whole.Until, h.Whole.ApproximateFrom, h.Whole.CertainUntil
		}
	}
	return holder
}

func newHolderCard(holder fabricapi.Holder) holderCard {
	card := holderCard{Holder: holder}
	for i, h := range holder.Holdings {
		if i == 0 || h.From.Before(card.From) {
			card.From = h.From
		}
		card.Until = times.Later(card.Until, h.Until)
		card.CertainUntil = times.Later(card.CertainUntil, cmp.Or(h.CertainUntil, h.Until))
		card.ApproximateFrom = card.ApproximateFrom || h.ApproximateFrom
		card.Inferred = card.Inferred || h.Inferred
		card.Approximate = card.Approximate || h.Approximate
	}
	if slices.ContainsFunc(holder.Holdings, func(h fabricapi.Holding) bool { return h.Until.IsZero() }) {
		card.Until = time.Time{}
	}
	stillHeld := func(h fabricapi.Holding) bool { return h.Until.IsZero() && h.CertainUntil.IsZero() }
	if card.CertainUntil.Equal(card.Until) || slices.ContainsFunc(holder.Holdings, stillHeld) {
		card.CertainUntil = time.Time{}
	}
	card.Nodes = distinct(holder.Holdings, func(h fabricapi.Holding) string { return h.Node })
	card.NICs = distinct(holder.Holdings, fabricapi.Holding.Device)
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
