// Package holdingrules decides which holdings one pod has. Each rule is a pure function of the pod's open
// holdings, and what was seen of it.
package holdingrules

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// sameMoment is how soon after a holding's start a NIC must come or go to count as having done so with that start.
const sameMoment = time.Second

// statusLag is how long after its sandbox is made a pod's status may still have the old one's address.
const statusLag = 30 * time.Second

// Open is a pod's holdings that have not ended. The first lasts for as long as the pod holds its node. It is never changed in place.
type Open []record.Holding

// Result is what one rule gives.
type Result struct {
	Open Open
	// Changed has the holdings that began, ended or were corrected.
	Changed []record.Holding
}

// step is one application of the rules, to its own copy of the holdings.
type step struct {
	open  Open
	ended []record.Holding
}

func (s *step) result(before Open) Result {
	changed := s.ended
	for _, h := range s.open {
		if !slices.ContainsFunc(before, func(other record.Holding) bool { return same(h, other) }) {
			changed = append(changed, h)
		}
	}
	return Result{Open: s.open, Changed: changed}
}

func same(a, b record.Holding) bool {
	return a.ID == b.ID && a.NICs == b.NICs && a.PodIP == b.PodIP && a.Unconfirmed.Equal(b.Unconfirmed)
}

// Observe applies a sighting. With no open holding it is the pod's first.
func Observe(open Open, sighting *record.Sighting) Result {
	s, changes := &step{open: slices.Clone(open)}, sighting.Changes
	if len(open) == 0 {
		first := record.Holding{
			ID: sighting.UID, Pod: sighting.Name, PodUID: sighting.UID, Node: sighting.Node, Start: sighting.Start, StartUnseen: sighting.StartUnseen,
		}
		if len(changes) > 0 {
			first.NICs, first.PodIP, changes = changes[0].NICs, changes[0].PodIP, changes[1:]
		}
		s.open = Open{first}
	}
	for _, change := range changes {
		s.changePodIP(change)
		s.changeNICs(change)
	}
	for i := range s.open {
		// A receiver that has restarted may not know that the doubt began earlier.
		if h := &s.open[i]; h.Unconfirmed.IsZero() || sighting.Unconfirmed.Before(h.Unconfirmed) {
			h.Unconfirmed = sighting.Unconfirmed
		}
	}
	if !sighting.End.IsZero() {
		s.endAll(sighting.End, sighting.EndUnseen)
	}
	return s.result(open)
}

// Vanish ends the holdings of a pod that a list at the given time no longer has.
func Vanish(open Open, listed time.Time) Result {
	s := &step{open: open}
	s.endAll(listed, true)
	return s.result(open)
}

// Move ends the holdings of a pod that goes on in another run, and gives that run's.
func Move(open Open, at time.Time) (ended []record.Holding, next Open) {
	first := open[0]
	first.ID, first.Start, first.StartUnseen = laterID(first, at), at, false
	for _, h := range open[1:] {
		first.NICs = first.NICs.With(slices.Collect(h.NICs.All())...)
	}
	s := &step{open: open}
	s.endAll(at, false)
	return s.ended, Open{first}
}

func laterID(h record.Holding, start time.Time) string {
	return fmt.Sprint(h.PodUID, "/", start.UnixNano())
}

func (s *step) endAll(at time.Time, unseen bool) {
	for _, h := range s.open {
		s.end(h, at, unseen)
	}
	s.open = nil
}

func (s *step) end(h record.Holding, at time.Time, unseen bool) {
	// The pod's own times have only whole seconds, so its end can seem to come before what was seen of it.
	if h.End, h.EndUnseen = at, unseen; at.Before(h.Start) {
		h.End = h.Start
	}
	if !h.Unconfirmed.Before(h.End) {
		h.Unconfirmed = time.Time{}
	}
	s.ended = append(s.ended, h)
}

// changePodIP fills in the pod's first address. Another comes with a new sandbox, and the old one may go to another pod, so all begins anew.
func (s *step) changePodIP(change record.NICChange) {
	first := s.open[0]
	if first.PodIP.IsValid() && change.PodIP.IsValid() && first.PodIP != change.PodIP {
		// The kubelet tells the new address a moment after the new NICs have been seen.
		if last := s.open[len(s.open)-1]; len(s.open) > 1 && last.NICs == change.NICs && change.At.Sub(last.Start) < statusLag {
			change.At, change.Unseen = last.Start, last.StartUnseen
		}
		// A holding of the same start has the id that the new one would get.
		s.open = slices.DeleteFunc(s.open, func(h record.Holding) bool { return h.ID == laterID(h, change.At) })
		s.endAll(change.At, change.Unseen)
		first.ID, first.Start, first.StartUnseen, first.NICs = laterID(first, change.At), change.At, change.Unseen, change.NICs
		s.open = Open{first}
	}
	for i := range s.open {
		s.open[i].PodIP = cmp.Or(change.PodIP, s.open[i].PodIP)
	}
}

func (s *step) changeNICs(change record.NICChange) {
	if len(s.open) == 1 && s.open[0].NICs == change.NICs {
		return
	}
	var had []record.HeldNIC
	for _, h := range s.open {
		had = slices.AppendSeq(had, h.NICs.All())
	}
	present := slices.Collect(change.NICs.All())
	gained := slices.DeleteFunc(slices.Clone(present), func(nic record.HeldNIC) bool { return slices.ContainsFunc(had, nic.Is) })
	// A receiver that has just started does not know which NICs teardown has erased.
	if change.Unseen && change.Partial && slices.ContainsFunc(had, record.HeldNIC.Addressed) && !slices.ContainsFunc(gained, record.HeldNIC.Addressed) {
		return
	}
	s.giveUp(present, change)
	if len(gained) > 0 {
		s.gain(gained, change)
	}
}

// giveUp ends the holdings of the NICs that are not present, and gives the others their newest details.
func (s *step) giveUp(present []record.HeldNIC, change record.NICChange) {
	var open Open
	for i, h := range s.open {
		var kept, lost []record.HeldNIC
		for nic := range h.NICs.All() {
			switch j := slices.IndexFunc(present, nic.Is); {
			case j >= 0 && nic.HasAddress() && !present[j].HasAddress():
				kept = append(kept, nic)
			case j >= 0:
				// A receiver that has restarted cannot tell the master of a network that was edited since the pod got the NIC.
				newest := present[j]
				if newest.Network == nic.Network {
					newest.Parent = cmp.Or(newest.Parent, nic.Parent)
				}
				kept = append(kept, newest)
			case nic.Addressed() || change.At.Sub(h.Start) >= sameMoment:
				lost = append(lost, nic)
			}
		}
		if i > 0 && len(kept) == 0 {
			s.end(h, change.At, change.Unseen)
			continue
		}
		if len(lost) > 0 {
			part := h
			part.ID, part.NICs = fmt.Sprint(laterID(h, h.Start), "-", change.At.UnixNano()), record.PackNICs(lost...)
			s.end(part, change.At, change.Unseen)
		}
		h.NICs = record.PackNICs(kept...)
		open = append(open, h)
	}
	s.open = open
}

func (s *step) gain(nics []record.HeldNIC, change record.NICChange) {
	if newest := &s.open[len(s.open)-1]; change.At.Sub(newest.Start) < sameMoment {
		newest.NICs = newest.NICs.With(nics...)
		return
	}
	h := s.open[0]
	h.ID, h.Start, h.StartUnseen, h.NICs = laterID(h, change.At), change.At, change.Unseen, record.PackNICs(nics...)
	s.open = append(s.open, h)
}
