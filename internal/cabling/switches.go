package cabling

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/fabricjobs/otelcol-cloudvision/internal/guid"
	"github.com/fabricjobs/otelcol-cloudvision/internal/pasted"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Cable is a switch port that a node's NIC has had.
type Cable struct {
	Cluster, Node, NIC             string
	Switch, ChassisID, Port, Alias string
	// Planned is set if it was never heard, and Present if the NIC still has it.
	Planned, Present bool
}

// CableOf gives the present cable of a port that has a switch port.
func CableOf(cluster, node string, port *record.Port) Cable {
	return Cable{cluster, node, port.Name, port.Switch, port.ChassisID, port.SwitchPort, port.SwitchPortAlias, port.OnlyPlanned(), true}
}

// End is what a cable knows of its switch. All cables with the same one lead to the same switch.
type End struct{ Cluster, Switch, ChassisID string }

// End leaves the cluster out if the chassis is known.
func (c Cable) End() End {
	if c.ChassisID != "" {
		return End{Switch: c.Switch, ChassisID: c.ChassisID}
	}
	return End{Cluster: c.Cluster, Switch: c.Switch}
}

// Switch is one switch, under all the names that its cables have for it.
type Switch struct {
	// Name fits no other switch. If its own name does, it ends in # and a tag.
	Name   string
	Cables []Cable
	// Ends has that of its own name first.
	Ends []End
	// otherNames has those of the switches that WithGUID has joined to it.
	otherNames []string
}

// Switches sorts cables whose switches have the same portname.Host into switches. Two chassis are two switches, and so are two full names.
func Switches(cables []Cable) []Switch {
	byEnd := map[End][]Cable{}
	for _, c := range cables {
		byEnd[c.End()] = append(byEnd[c.End()], c)
	}
	// What is best known comes first, so that the rest can join it.
	rank := func(end End) int {
		return slices.Index([]bool{end.ChassisID != "" && isPresent(byEnd[end]), end.ChassisID != "", true}, true)
	}
	ends := slices.SortedFunc(maps.Keys(byEnd), func(a, b End) int {
		return cmp.Or(rank(a)-rank(b), len(b.Switch)-len(a.Switch),
			strings.Compare(a.Switch, b.Switch), strings.Compare(a.ChassisID, b.ChassisID), strings.Compare(a.Cluster, b.Cluster))
	})
	var switches []Switch
	for _, end := range ends {
		i := slices.IndexFunc(switches, func(s Switch) bool { return s.hasChassis(end, byEnd[end]) })
		if end.ChassisID == "" {
			i = indexByName(switches, end)
		}
		if i < 0 {
			i, switches = len(switches), append(switches, Switch{Name: end.Switch})
		}
		switches[i].Ends, switches[i].Cables = append(switches[i].Ends, end), append(switches[i].Cables, byEnd[end]...)
	}
	for i := range switches {
		own := switches[i].Ends[0]
		if slices.ContainsFunc(switches, func(s Switch) bool { return s.Ends[0] != own && portname.Shortens(own.Switch, s.Ends[0].Switch) }) {
			switches[i].Name += "#" + own.tag()
		}
	}
	return switches
}

func isPresent(cables []Cable) bool {
	return slices.ContainsFunc(cables, func(c Cable) bool { return c.Present })
}

// hasChassis reports whether the cables with this end, which has a chassis id, lead to the switch.
func (s Switch) hasChassis(end End, cables []Cable) bool {
	if !portname.SameHost(s.Name, end.Switch) {
		return false
	}
	if slices.ContainsFunc(s.Ends, func(e End) bool { return e.ChassisID == end.ChassisID }) {
		return true
	}
	if IsGUID(end.ChassisID) || IsGUID(s.Ends[0].ChassisID) {
		return false
	}
	// A chassis that is gone was replaced by the one that its NICs then heard under the same names.
	if !isPresent(cables) && slices.ContainsFunc(cables, func(old Cable) bool {
		return slices.ContainsFunc(s.Cables, func(c Cable) bool { return c.isOnNICOf(old) && c.Port == old.Port })
	}) {
		return true
	}
	// NX-OS sends each port's own MAC as the chassis id. Those of one switch are close together, and each comes with one port.
	if !areClose(s.Ends[0].ChassisID, end.ChassisID) {
		return false
	}
	portOf, chassisOf := map[string]string{}, map[string]string{}
	return !slices.ContainsFunc(slices.Concat(s.Cables, cables), func(c Cable) bool {
		portOf[c.ChassisID], chassisOf[c.Port] = cmp.Or(portOf[c.ChassisID], c.Port), cmp.Or(chassisOf[c.Port], c.ChassisID)
		return portOf[c.ChassisID] != c.Port || chassisOf[c.Port] != c.ChassisID
	})
}

func (c Cable) isOnNICOf(other Cable) bool {
	return c.Cluster == other.Cluster && c.Node == other.Node && c.NIC == other.NIC
}

func areClose(a, b string) bool {
	const macsOfASwitch, hexDigits = 1024, 12
	numberA, errA := strconv.ParseInt(tagOf(a), 16, 64)
	numberB, errB := strconv.ParseInt(tagOf(b), 16, 64)
	return errA == nil && errB == nil && len(tagOf(a)) == hexDigits && max(numberA-numberB, numberB-numberA) < macsOfASwitch
}

// indexByName finds the one switch that an end without a chassis id can mean, or gives -1. Only within a cluster may a domain be left out.
func indexByName(switches []Switch, end End) int {
	exact := func(s Switch) bool { return strings.EqualFold(s.Name, end.Switch) }
	near := func(s Switch) bool {
		return !slices.ContainsFunc(s.Ends, func(e End) bool { return !NamesSwitch(end.Switch, e.Switch, e.ChassisID) }) &&
			slices.ContainsFunc(s.Cables, func(c Cable) bool { return c.Cluster == end.Cluster })
	}
	for _, fits := range []func(Switch) bool{
		func(s Switch) bool { return exact(s) && s.Ends[0].ChassisID == "" },
		func(s Switch) bool { return exact(s) && near(s) },
		near,
		exact,
	} {
		if i := slices.IndexFunc(switches, fits); i >= 0 && slices.ContainsFunc(switches[i+1:], fits) {
			return -1
		} else if i >= 0 {
			return i
		}
	}
	return -1
}

func (e End) tag() string { return tagOf(cmp.Or(e.ChassisID, e.Cluster)) }

// tagOf keeps letters and digits, so that a tag has nothing that could begin a port's name.
func tagOf(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, text)
}

// NamesSwitch reports whether a text, as in a plan, can mean the switch of that name and chassis id.
func NamesSwitch(text, name, chassisID string) bool {
	if portname.SameHost(text, name) || isChassis(text, chassisID) {
		return true
	}
	text, tag, tagged := strings.Cut(text, "#")
	name, _, _ = strings.Cut(name, "#")
	return portname.SameHost(text, name) && (!tagged || chassisID == "" || tagOf(tag) == tagOf(chassisID))
}

func isChassis(text, chassisID string) bool {
	return chassisID != "" && pasted.HardwareAddress(text).Address() == chassisID
}

// IsGUID reports whether a chassis id is a GUID. That alone says which switch it is, as its description may change or be shared.
func IsGUID(chassisID string) bool {
	id, err := guid.Parse(chassisID)
	return err == nil && id.String() == chassisID
}

// Has reports whether a port leads to the switch. The port must have the name that Switches has given its switch.
func (s Switch) Has(port *record.Port) bool {
	return port.Switch == s.Name || slices.Contains(s.otherNames, port.Switch)
}

// WithGUID gives one switch or none. It joins those that are that switch under its several descriptions, or under the GUID from a plan.
func WithGUID(switches []Switch, id string) []Switch {
	named := slices.DeleteFunc(slices.Clone(switches), func(s Switch) bool {
		return !slices.ContainsFunc(s.Ends, func(e End) bool { return cmp.Or(e.ChassisID, e.Switch) == id })
	})
	// Its present description comes first.
	rank := func(s Switch) int {
		return slices.Index([]bool{s.Ends[0].ChassisID != "" && isPresent(s.Cables), s.Ends[0].ChassisID != "", true}, true)
	}
	slices.SortStableFunc(named, func(a, b Switch) int { return rank(a) - rank(b) })
	for _, other := range named[min(len(named), 1):] {
		s := &named[0]
		s.Cables, s.Ends, s.otherNames = slices.Concat(s.Cables, other.Cables), slices.Concat(s.Ends, other.Ends), append(s.otherNames, other.Name)
	}
	return named[:min(len(named), 1)]
}

// FindSwitches gives those that a person can mean by a text: a name with or without its domain or tag, or a chassis MAC or GUID.
func FindSwitches(switches []Switch, text string) []Switch {
	name, tag, tagged := strings.Cut(text, "#")
	return portname.BestFits(switches, func(s Switch) (fit portname.Fit) {
		for i, end := range s.Ends {
			switch {
			case isChassis(text, end.ChassisID), tagged && tagOf(tag) == end.tag() && strings.EqualFold(name, end.Switch) && (i == 0 || end.ChassisID != ""):
				return portname.ExactName
			case portname.Shortens(text, end.Switch):
				fit = portname.ExactAlias
			case portname.Shortens(end.Switch, text) && i == 0:
				fit = max(fit, portname.ShortForm)
			}
		}
		return fit
	})
}
