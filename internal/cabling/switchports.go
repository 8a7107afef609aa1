package cabling

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
)

// SwitchPort is the cables that one port of a switch has had. The first has its proper name.
type SwitchPort []Cable

// Name is as the switch last sent it, or else as a plan has it.
func (p SwitchPort) Name() string { return p[0].Port }

// Fit is the best that the text has with any of the port's names. A plan's spelling counts only for a port that was never heard.
func (p SwitchPort) Fit(text string) (best portname.Fit) {
	for _, c := range p {
		if c.Planned == p[0].Planned {
			best = max(best, portname.FitPort(text, c.Port, c.Alias))
		}
	}
	return best
}

// SwitchPorts sorts the cables of one switch by their ports. Two names that the switch has sent are two ports, however alike they are.
func SwitchPorts(cables []Cable) (ports []SwitchPort) {
	rank := func(c Cable) int { return slices.Index([]bool{!c.Planned && c.Present, !c.Planned, true}, true) }
	byName := map[string]int{}
	for _, c := range slices.SortedStableFunc(slices.Values(cables), func(a, b Cable) int { return cmp.Or(rank(a)-rank(b), len(b.Port)-len(a.Port)) }) {
		i, found := byName[strings.ToLower(c.Port)]
		if !found {
			if i = indexOfOtherName(ports, c); i < 0 {
				i, ports = len(ports), append(ports, nil)
			}
			byName[strings.ToLower(c.Port)] = i
		}
		ports[i] = append(ports[i], c)
	}
	return ports
}

// indexOfOtherName finds the port that a cable names in another way, or gives -1.
func indexOfOtherName(ports []SwitchPort, c Cable) int {
	fitting := portname.BestFits(ports, func(p SwitchPort) portname.Fit {
		switch {
		case c.Planned:
			return p.Fit(c.Port)
		case !c.Present && slices.ContainsFunc(p, func(later Cable) bool { return later.isOnNICOf(c) && SamePort(c, later) }):
			return portname.ExactAlias
		}
		return portname.NoFit
	})
	if len(fitting) != 1 {
		return -1
	}
	return slices.IndexFunc(ports, func(p SwitchPort) bool { return p.Name() == fitting[0].Name() })
}

// SamePort reports whether two cables that one NIC has had to one switch lead to the same port. SONiC, for one, sends a port's
// description as its id just after a start.
func SamePort(a, b Cable) bool {
	switch {
	case a.Planned:
		return portname.FitPort(a.Port, b.Port, b.Alias) != portname.NoFit
	case b.Planned:
		return SamePort(b, a)
	}
	// A record of an earlier release does not say that its spelling is a plan's.
	least := portname.ExactAlias
	if a.Alias+b.Alias == "" {
		least = portname.ShortForm
	}
	return max(portname.FitPort(a.Port, b.Port, b.Alias), portname.FitPort(b.Port, a.Port, a.Alias)) >= least
}
