package page

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

const (
	spanParam = "span"
	// holderParam opens one run, by its place in the list from 1. It then has the whole of an answer for its holdings.
	holderParam = "holder"
)

// holderTimeline shows who held a thing in the time before the view's moment.
type holderTimeline struct {
	Axis  axis
	Spans []span
	// Unknown is the part for which the history may lack holders, or nil.
	Unknown  *bar
	Rows     paged[holderRow]
	Holdings paged[holdingRow]
	// Cut has the runs of which only some holdings are shown.
	Cut []cutHolder
	// AllURL is set while one run is open, and leads back.
	AllURL string
	// Later is empty in a view of now.
	Earlier, Later string
}

// span is a choice of how far the timeline goes back.
type span struct {
	link
	Current bool
	length  time.Duration
}

type holderRow struct {
	Job  link
	Bars []holdingBar
}

type cutHolder struct {
	Name string
	Part part
}

func (s *server) holderTimeline(ctx context.Context, r *request, end fabricapi.Moment) (holderTimeline, error) {
	spans, current, err := chooseSpan(r, end)
	if err != nil {
		return holderTimeline{}, err
	}
	since := end.At.Add(-current.length)
	rows, query := paging{param: "runs", anchor: "over-time", size: 20}, fabricapi.Query{Name: r.name, At: r.at, Since: since}
	open := r.query.Has(holderParam)
	if open {
		rows.param, rows.size, query.Offsets.Holdings = holderParam, 1, r.offsets.Holdings
	}
	answer, holders, err := askPage(ctx, r, rows, s.service.Who, query, holdersIn)
	if err != nil {
		return holderTimeline{}, err
	}

	endingAt := func(at time.Time) string {
		return r.encode(r.path, r.name, at, url.Values{spanParam: {current.Text}})
	}
	t := holderTimeline{Axis: newAxis(since, end.At, r.zone), Spans: spans, Earlier: endingAt(since.Truncate(time.Second))}
	if next := end.At.Add(current.length); next.Before(r.now) {
		t.Later = endingAt(next)
	} else if !r.at.IsZero() {
		t.Later = endingAt(time.Time{})
	}
	// Only the answer for the whole span knows of a run within it whose records were missed.
	if end.Known && answer.KnownSince.After(since) {
		t.Unknown = new(t.Axis.bar(since, answer.KnownSince))
	} else if !answer.Known {
		t.Unknown = new(t.Axis.bar(since, end.At))
	}

	t.Rows = mapPage(holders, func(holder fabricapi.Holder) holderRow {
		card := newHolderCard(holder)
		return holderRow{r.runLink(holder.Run, r.during(card.From, card.Until)), t.Axis.holdingBars(holder.Holdings)}
	})
	t.Holdings = holdingsOf(r, holders.Items)
	t.Cut = cutHolders(r, holders, query.Offsets.Holdings)
	if open {
		t.AllURL = r.without(holderParam, fabricapi.ParamHoldingsOffset, holdingPages.param) + "#over-time"
	}
	return t, nil
}

// cutHolders leads to the other holdings of each run by itself, as the runs of one answer are cut at different places.
func cutHolders(r *request, holders paged[fabricapi.Holder], offset int) (cut []cutHolder) {
	for i, holder := range holders.Items {
		p := part{Noun: "holding", Before: offset, Listed: len(holder.Holdings), After: holder.HoldingsOmitted, AtLeast: true}
		if !p.Cut() {
			continue
		}
		from := func(offset int) string {
			params := url.Values{holderParam: {strconv.Itoa(holders.Pager.From + i)}, fabricapi.ParamHoldingsOffset: {strconv.Itoa(offset)}}
			return r.change(params, holdingPages.param) + "#over-time"
		}
		p.FirstURL, p.NextURL = from(0), from(p.Before+p.Listed)
		cut = append(cut, cutHolder{holder.FullName(), p})
	}
	return cut
}

// chooseSpan gives a day unless another is asked for, or a shorter one covers all that is known.
func chooseSpan(r *request, end fabricapi.Moment) (all []span, current span, err error) {
	add := func(name string, length time.Duration) {
		target := r.change(url.Values{spanParam: {name}}, holderParam, fabricapi.ParamHoldingsOffset)
		all = append(all, span{link: link{name, target + "#over-time"}, length: length})
	}
	add("2m", 2*time.Minute)
	add("15m", 15*time.Minute)
	add("1h", time.Hour)
	add("6h", 6*time.Hour)
	add("24h", day)
	add("7d", 7*day)
	add("30d", 30*day)

	asked := r.query.Get(spanParam)
	i := slices.IndexFunc(all, func(s span) bool {
		if asked != "" {
			return s.Text == asked
		}
		return s.length == day || end.Known && s.length >= end.At.Sub(end.KnownSince)
	})
	if i < 0 {
		return nil, span{}, fabricapi.Errorf(fabricapi.Invalid, "%.60q is no span; write 2m, 15m, 1h, 6h, 24h, 7d or 30d", asked)
	}
	all[i].Current = true
	return all, all[i], nil
}

// holdingsOf makes links only for the page that is shown, as a switch has thousands of holdings.
func holdingsOf(r *request, holders []fabricapi.Holder) paged[holdingRow] {
	type held struct {
		run     *fabricapi.Run
		holding *fabricapi.Holding
	}
	var all []held
	for _, holder := range holders {
		for i := range holder.Holdings {
			all = append(all, held{&holder.Run, &holder.Holdings[i]})
		}
	}
	return mapPage(pageOf(r, holdingPages, all), func(h held) holdingRow {
		return holdingRow{*h.holding, r.runLink(*h.run, r.during(h.holding.From, h.holding.Until)), r.holdingLinks(h.run.Cluster, *h.holding)}
	})
}

// holdingBar is a period for which a run held some part of a thing.
type holdingBar struct {
	bar
	// Uncertain is set if the holdings are inferred or approximate, or may have ended sooner.
	Uncertain bool
}

// holdingBars joins holdings that overlap, as a switch has hundreds at once. Certain ones come last, to be drawn on top.
func (a axis) holdingBars(holdings []fabricapi.Holding) []holdingBar {
	holdings = slices.SortedFunc(slices.Values(holdings), func(a, b fabricapi.Holding) int { return a.From.Compare(b.From) })
	var bars []holdingBar
	for _, uncertain := range []bool{true, false} {
		for _, h := range holdings {
			if (h.Inferred || h.Approximate || !h.CertainUntil.IsZero()) != uncertain {
				continue
			}
			next := a.bar(h.From, h.Until)
			if i := len(bars) - 1; i >= 0 && bars[i].Uncertain == uncertain && next.X <= bars[i].X+bars[i].Width {
				bars[i].Width = max(bars[i].Width, next.X+next.Width-bars[i].X)
			} else {
				bars = append(bars, holdingBar{next, uncertain})
			}
		}
	}
	return bars
}
