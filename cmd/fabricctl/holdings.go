package main

import (
	"cmp"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
)

func holdingColumns(holdings []fabricapi.Holding) []string {
	address := "MAC" + flag(slices.ContainsFunc(holdings, func(h fabricapi.Holding) bool { return h.GUID != "" }), " OR GUID")
	return []string{"NODE", "NIC", address, "SWITCH PORT", "FROM", "UNTIL", "POD"}
}

func (p *printer) holdingCells(h fabricapi.Holding) []string {
	port := cmp.Or(fabricapi.SwitchPortName(h.Switch, h.SwitchPort), "-") + flag(h.Planned, " (planned)") + flag(h.Inferred, " (inferred)") +
		flag(h.FaultKinds != nil, " ("+porthealth.JoinKinds(h.FaultKinds)+")")
	from := p.time(h.From) + flag(h.ApproximateFrom, " or earlier") + flag(cameToPort(h), " on this port")
	return []string{h.Node, h.NIC, h.Address(), port, from, p.until(h) + flag(h.Approximate, " (approximate)"), h.Pod}
}

func cameToPort(h fabricapi.Holding) bool { return h.Whole != nil && h.Whole.From.Before(h.From) }

func (p *printer) until(h fabricapi.Holding) string {
	switch {
	case h.CertainUntil.IsZero():
		return p.time(h.Until)
	case h.Until.IsZero():
		return p.time(h.CertainUntil) + " or later, end not confirmed"
	default:
		return p.time(h.CertainUntil) + " or later, by " + p.time(h.Until)
	}
}

// footnotes explains the marks that the holdings have.
func (p *printer) footnotes(holdings []fabricapi.Holding) {
	note := func(text string, marked func(fabricapi.Holding) bool) {
		if slices.ContainsFunc(holdings, marked) {
			p.row(text)
		}
	}
	note("inferred: the job is on the port's node, and nothing says which of the node's ports it uses.",
		func(h fabricapi.Holding) bool { return h.Inferred })
	note("planned: the switch port is the plan's word, and the port has never heard it.",
		func(h fabricapi.Holding) bool { return h.Planned })
	note(fabricapi.ChipNumberNote, func(h fabricapi.Holding) bool { return fabricapi.HasChipNumber(h.LinkLayer, h.SwitchPort) })
	note("on this port: the job had the NIC before that time, with another cable or none that was known.", cameToPort)
	note("approximate: it may not have been held at the time asked for, or in a part of that time.",
		func(h fabricapi.Holding) bool { return h.Approximate })
	note("or earlier: it may have begun while the collector could not see.",
		func(h fabricapi.Holding) bool { return h.ApproximateFrom })
	note("or later, by: it ended at some time between the two.",
		func(h fabricapi.Holding) bool { return !h.CertainUntil.IsZero() && !h.Until.IsZero() })
	note("end not confirmed: it may still be held, as when its node has not confirmed that the job has stopped there.",
		func(h fabricapi.Holding) bool { return !h.CertainUntil.IsZero() && h.Until.IsZero() })
}
