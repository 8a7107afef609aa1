package lldp

import (
	"cmp"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
)

const (
	// maxNeighbors is lldpd's limit. An EVPN fabric may pass on the frames of every host.
	maxNeighbors  = 32
	maxCandidates = 4
	// silentAfter is two of the 30 s in which a switch usually sends a frame, and some more.
	silentAfter = 65 * time.Second
)

// neighbors is what one port has heard.
type neighbors struct {
	live []heard
	// last is the last one that the port was cabled to, if any. It outlives its TTL.
	last heard
	// since is when the port could first hear, or zero while it cannot.
	since time.Time
	// taken is set from when the port leaves the host, until it is back and is down or has a neighbour.
	taken bool
	// earlier is what the last process reported. It stands for a while, so that a restart writes nothing.
	earlier *interfacestate.LLDP
}

type heard struct {
	interfacestate.Neighbor
	at, expires time.Time
}

// rank tells a switch from a host or a NIC's firmware. A host may claim to be a bridge, but seldom names its port.
func (h heard) rank() (rank int) {
	if h.PortIDSubtype != portMAC {
		rank += 4
	}
	if h.Forwards {
		rank += 2
	}
	if h.SystemName != "" {
		rank++
	}
	return rank
}

func byRank(a, b heard) int { return cmp.Compare(a.rank(), b.rank()) }

// restore does nothing, and reports false, if the port has already heard a neighbour.
func (n *neighbors) restore(earlier *interfacestate.LLDP, now time.Time) bool {
	if n.last.Switch != "" || len(n.live) > 0 {
		return false
	}
	n.earlier, n.last = earlier, heard{Neighbor: earlier.Neighbor, at: now}
	return true
}

// setHearing forgets the live neighbours when the link goes down, as the cable may come up in another switch before their TTL is over.
func (n *neighbors) setHearing(hearing bool, now time.Time) {
	if !hearing {
		n.live, n.since, n.earlier = nil, time.Time{}, nil
	} else if n.since.IsZero() {
		n.since = now
	}
}

func (n *neighbors) hear(f frame, now time.Time) {
	n.live = slices.DeleteFunc(n.live, func(h heard) bool {
		return !now.Before(h.expires) || h.ChassisID == f.ChassisID && h.PortID == f.PortID
	})
	if f.ttl == 0 {
		return
	}
	n.live = append(n.live, heard{f.Neighbor, now, now.Add(f.ttl)})
	slices.SortStableFunc(n.live, func(a, b heard) int { return byRank(b, a) })
	n.live = n.live[:min(len(n.live), maxNeighbors)]
	n.choose(now)
}

// choose gives the best of the live neighbours, one for each switch and port. A single one becomes the last.
func (n *neighbors) choose(now time.Time) (best []heard) {
	for _, h := range n.live {
		// A host takes a switch's place only if the link has been down since, and no switch has spoken for a while after that.
		replugged := n.since.After(n.last.at) && h.at.Sub(n.since) >= silentAfter
		outranked := n.last.Switch != "" && h.PortIDSubtype == portMAC && n.last.PortIDSubtype != portMAC && !replugged
		if now.Before(h.expires) && !outranked && (best == nil || byRank(h, best[0]) == 0) {
			best = append(best, h)
		}
	}
	slices.SortFunc(best, func(a, b heard) int {
		return cmp.Or(cmp.Compare(a.String(), b.String()), cmp.Compare(a.ChassisID, b.ChassisID), cmp.Compare(a.PortID, b.PortID))
	})
	if best = slices.CompactFunc(best, func(a, b heard) bool { return a.String() == b.String() }); len(best) == 1 {
		n.last = best[0]
	}
	if len(best) > 0 {
		n.earlier, n.taken = nil, false
	}
	return best
}

// report gives nil for a port that has heard nothing, and has not listened for as long as wait.
func (n *neighbors) report(now time.Time, wait time.Duration, causeOfSilence string) *interfacestate.LLDP {
	waiting := !n.since.IsZero() && now.Sub(n.since) < wait
	taken := n.taken && (n.since.IsZero() || waiting)
	switch best := n.choose(now); {
	case len(best) == 1:
		return &interfacestate.LLDP{State: interfacestate.Heard, Neighbor: best[0].Neighbor}
	case len(best) > 1:
		report := &interfacestate.LLDP{State: interfacestate.Ambiguous}
		for _, h := range best[:min(len(best), maxCandidates)] {
			report.Candidates = append(report.Candidates, h.String())
		}
		return report
	case waiting && (n.earlier != nil || n.last.Switch == ""):
		return n.earlier
	case n.last.Switch != "":
		return &interfacestate.LLDP{State: interfacestate.Stale, Neighbor: n.last.Neighbor, Taken: taken}
	}
	return &interfacestate.LLDP{State: interfacestate.Silent, Cause: causeOfSilence, Taken: taken}
}
