package questions

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/cabling"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/pasted"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/similar"
)

// thing is what a name given to Who stands for.
type thing struct {
	kind fabricapi.ThingType
	name string
	// nodes has all on which it has been.
	nodes []store.NodeID
	has   func(*place) bool
	// isOwn is set for what a holding has itself, such as a MAC or a pod. Finding it there needs no inventory.
	isOwn func(*place) bool
	// nic is set for a NIC, and for an address that an inventory lists: it is as nicNode listed it nearest to the time asked for.
	nic     record.Interface
	nicNode store.NodeID
	// cables is set for a switch, and isPlannedFor for its ports too.
	cables       []cabling.Cable
	isPlannedFor func(*record.Port) bool
	// outlines is set for a pod. latest is set for a pod or an IP address that had no holder at the time asked for.
	outlines []store.Outline
	latest   *store.Outline
}

// part names a part of the thing, keeping its cluster last.
func (t thing) part(suffix string) string {
	name, s := fabricapi.CutScope(t.name)
	return name + suffix + s.Suffix()
}

// cleanName gives a name without what came along when it was pasted, and the cluster after it.
func cleanName(typed string) (string, fabricapi.Scope) {
	name, s := fabricapi.CutScope(pasted.Phrase(typed))
	return strings.TrimSpace(name), s
}

// resolve gives the one thing that fits, or else an error with candidates.
func (q *question) resolve(typed string) (thing, error) {
	things, err := q.thingsCalled(typed)
	if err != nil {
		return thing{}, err
	}
	if len(things) > 1 {
		return thing{}, ambiguous(typed, namesOf(things))
	}
	return things[0], nil
}

func namesOf(things []thing) (names []string) {
	for _, t := range things {
		names = append(names, t.name)
	}
	return names
}

// thingsCalled gives all that a text can mean, and at least one.
func (q *question) thingsCalled(typed string) ([]thing, error) {
	const longest = 1024
	name, s := cleanName(typed)
	if name == "" || len(name) > longest {
		return nil, fabricapi.Errorf(fabricapi.Invalid, "give a MAC, a GUID, an IP address, a pod, a node, node/nic, a switch or switch:port")
	}
	// Twelve hex digits may also be a node's name, a switch may have no name but its MAC or GUID, and a node none but its IP address.
	address := pasted.HardwareAddress(name)
	if address.HasAddress() {
		if things, err := q.hardwareThings(address, s); things != nil || err != nil {
			return things, err
		}
	}
	things, err := q.hostThings(name, s, "")
	if things != nil || err != nil {
		return things, err
	}
	if ip, isIP := pasted.IP(name); isIP {
		// A switch that goes by its address may have ports that go by numbers.
		if things, err = q.partThings(typed, name, s); things == nil && (err == nil || fabricapi.HasCode(err, fabricapi.NotFound)) {
			things, err = q.ipThings(ip, s)
		}
		if things != nil || err != nil {
			return things, err
		}
		// A GUID of eight groups is an IPv6 address too.
		if !address.HasAddress() {
			return nil, notFound("job or NIC with the IP address", ip.String()+s.Suffix(), nil)
		}
	}
	if !address.MAC.IsZero() {
		return nil, notFound("MAC", address.Address()+s.Suffix(), nil)
	} else if address.HasAddress() {
		return nil, notFound("port or switch with the GUID", address.Address()+s.Suffix(), nil)
	}
	if things, err = q.partThings(typed, name, s); things != nil || err != nil {
		return things, err
	}
	return nil, q.unknownHost(typed, name)
}

const separators = "/: "

// hostThings gives the nodes, switches and pods of a name. If it fits several kinds, "/" after it picks the node and ":" the switch.
func (q *question) hostThings(name string, s fabricapi.Scope, separator string) ([]thing, error) {
	nodes, err := q.nodeThings(name, s)
	if err != nil || nodes != nil && separator == "/" {
		return nodes, err
	}
	switches, err := q.switchThings(name, s)
	if err != nil || switches != nil && separator == ":" {
		return switches, err
	}
	pods, err := q.podThings(name, s)
	all := slices.Concat(nodes, switches, pods)
	if separator == "" && len(all) > max(len(nodes), len(switches), len(pods)) {
		for i := range len(nodes) + len(switches) {
			all[i].name = all[i].part(separatorOf(all[i]))
		}
	}
	return all, err
}

func separatorOf(host thing) string {
	if host.kind == fabricapi.ThingSwitch {
		return ":"
	}
	return "/"
}

// partThings reads a name as that of a host and then of its NIC or port. It tries each separator in turn, as both names may have some.
// It gives nothing if no host fits.
func (q *question) partThings(typed, name string, s fabricapi.Scope) (things []thing, unknownPart error) {
	const mostTries = 10
	for at, tries := 1, 0; at < len(name) && tries < mostTries; at++ {
		if !strings.Contains(separators, name[at:at+1]) {
			continue
		}
		tries++
		part := strings.TrimLeft(name[at:], separators)
		hosts, err := q.hostThings(name[:at], s, strings.TrimSpace(name[at:len(name)-len(part)]))
		if err != nil || hosts != nil && part == "" {
			return hosts, err
		}
		for _, host := range hosts {
			parts, all, err := q.partsOf(host, part)
			switch {
			case err != nil:
				return nil, err
			case parts == nil && len(hosts) > 1:
				// This host may be the one that is meant, though the part is not known.
				parts = []thing{host}
				parts[0].name = host.part(separatorOf(host))
			case parts == nil && unknownPart == nil:
				unknownPart = notFound(map[string]string{":": "switch port", "/": "NIC"}[separatorOf(host)], typed, host.partsLike(part, all))
			}
			things = append(things, parts...)
		}
		if things != nil {
			return things, nil
		}
	}
	return nil, unknownPart
}

// partsOf gives the host's parts that fit the name best or, if none does, the names of all of them.
func (q *question) partsOf(host thing, name string) (parts []thing, all []string, err error) {
	switch host.kind {
	case fabricapi.ThingSwitch:
		parts, all = switchPortThings(host, name)
		return parts, all, nil
	case fabricapi.ThingNode:
		if parts, all, err = q.nicThings(host, name); parts != nil || err != nil {
			return parts, nil, err
		}
	}
	parts, held, err := q.heldNICThings(host, name)
	return parts, append(all, held...), err
}

// partsLike gives the thing's parts that may have been meant, or else its first few.
func (t thing) partsLike(typed string, parts []string) []string {
	slices.Sort(parts)
	parts = slices.Compact(parts)
	if like := similar.Names(typed, parts); len(like) > 0 {
		parts = like
	}
	parts = parts[:min(len(parts), maxCandidates)]
	for i, part := range parts {
		parts[i] = t.part(separatorOf(t) + part)
	}
	return parts
}

// unknownHost gives the error for a name of which not even the beginning is known.
func (q *question) unknownHost(typed, name string) error {
	if end := strings.IndexAny(name, separators); end > 0 {
		name = name[:end]
	}
	names, namesErr := q.NodeAndSwitchNames()
	what := "node or switch"
	hasPods, podsErr := q.HasPods()
	if hasPods {
		what = "node, switch or pod"
	}
	return cmp.Or(namesErr, podsErr, notFound(what, typed, askable(similar.Names(name, names), func(like string) error {
		things, err := q.hostThings(like, fabricapi.Scope{}, "")
		if len(things) > 1 {
			return ambiguous(like, namesOf(things))
		}
		return err
	})))
}
