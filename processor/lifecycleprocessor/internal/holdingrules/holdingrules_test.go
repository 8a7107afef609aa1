package holdingrules

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func at(second int64) time.Time { return time.Unix(second, 0) }

// nics has a NIC for each letter. A question mark is an attachment that is not resolved.
func nics(letters string) (packed record.PackedNICs) {
	for _, letter := range []byte(letters) {
		nic := record.HeldNIC{Interface: record.Interface{Name: string(letter)}}
		if letter != '?' {
			nic.MAC = mac.Addr{2, letter}
		}
		packed = packed.With(nic)
	}
	return packed
}

func change(second int64, letters string) record.NICChange {
	return record.NICChange{At: at(second), NICs: nics(letters)}
}

// pod plays the rules to one pod that began at second 100.
type pod struct {
	t    *testing.T
	open Open
	// ids gives each holding a number, in the order of their first records.
	ids []string
}

func (p *pod) describe(holdings []record.Holding) (lines []string) {
	edge := func(at time.Time, unseen bool) string {
		if at.IsZero() {
			return ""
		}
		return map[bool]string{true: "~"}[unseen] + fmt.Sprint(at.Unix())
	}
	for _, h := range holdings {
		if !slices.Contains(p.ids, h.ID) {
			p.ids = append(p.ids, h.ID)
		}
		var names []string
		for nic := range h.NICs.All() {
			names = append(names, nic.Name)
		}
		line := fmt.Sprintf("#%d [%s] %s-%s", slices.Index(p.ids, h.ID)+1, strings.Join(names, ""), edge(h.Start, h.StartUnseen), edge(h.End, h.EndUnseen))
		if h.PodIP.IsValid() {
			line += " at " + h.PodIP.String()
		}
		if !h.Unconfirmed.IsZero() {
			line += fmt.Sprint(" unconfirmed from ", h.Unconfirmed.Unix())
		}
		assert.Equal(p.t, []string{"uid", "worker", "gpu-a"}, []string{h.PodUID, h.Pod, h.Node})
		lines = append(lines, line)
	}
	return lines
}

func (p *pod) see(sighting record.Sighting, want ...string) {
	p.t.Helper()
	sighting.UID, sighting.Name, sighting.Node, sighting.Start = "uid", "worker", "gpu-a", at(100)
	before := slices.Clone(p.open)
	result := Observe(p.open, &sighting)
	assert.Equal(p.t, before, p.open, "a failed write must leave the holdings as they were")
	assert.Equal(p.t, want, p.describe(result.Changed))
	p.open = result.Open
}

func (p *pod) has(change record.NICChange, want ...string) {
	p.t.Helper()
	p.see(record.Sighting{Changes: []record.NICChange{change}}, want...)
}

func TestChangesToAPodWithTwoNICs(t *testing.T) {
	for name, play := range map[string]func(p *pod){
		"a repeat is no change": func(p *pod) {
			p.has(change(105, "ab"))
			p.has(change(106, "ba"))
			p.see(record.Sighting{})
		},
		"its end": func(p *pod) {
			p.see(record.Sighting{End: at(160)}, "#1 [ab] 100-160")
			assert.Empty(p.t, p.open)
		},
		"an end is never before its start": func(p *pod) { p.see(record.Sighting{End: at(99)}, "#1 [ab] 100-100") },
		"a NIC that comes with the start is a correction": func(p *pod) {
			p.has(record.NICChange{At: at(101).Add(-1), NICs: nics("abc")}, "#1 [abc] 100-")
		},
		"a later NIC has a holding of its own": func(p *pod) {
			p.has(change(101, "abc"), "#2 [c] 101-")
			p.has(change(130, "ab"), "#2 [c] 101-130")
			p.has(change(140, "abc"), "#3 [c] 140-")
			p.see(record.Sighting{End: at(160)}, "#1 [ab] 100-160", "#3 [c] 140-160")
		},
		"a NIC that is given up ends alone": func(p *pod) {
			p.has(change(120, "a"), "#2 [b] 100-120", "#1 [a] 100-")
			p.has(change(130, ""), "#3 [a] 100-130", "#1 [] 100-")
		},
		"changes that waited keep their times": func(p *pod) {
			p.see(record.Sighting{Changes: []record.NICChange{change(110, "abc"), change(120, "ab")}}, "#2 [c] 110-120")
		},
		"a swap that was found in a list is approximate": func(p *pod) {
			p.has(record.NICChange{At: at(120), NICs: nics("ac"), Unseen: true}, "#2 [b] 100-~120", "#1 [a] 100-", "#3 [c] ~120-")
		},
		"NICs that teardown erased before a list are still held": func(p *pod) {
			p.has(record.NICChange{At: at(120), NICs: nics("?"), Unseen: true, Partial: true})
		},
		"an end that the node confirms in time leaves no doubt": func(p *pod) {
			p.see(record.Sighting{Unconfirmed: at(150)}, "#1 [ab] 100- unconfirmed from 150")
			p.see(record.Sighting{Unconfirmed: at(150), End: at(140)}, "#1 [ab] 100-140")
		},
		"a pod that is removed unconfirmed keeps its doubt": func(p *pod) {
			p.see(record.Sighting{Unconfirmed: at(150), End: at(400)}, "#1 [ab] 100-400 unconfirmed from 150")
		},
		"a pod that a list lacks": func(p *pod) {
			result := Vanish(p.open, at(200))
			assert.Equal(p.t, []string{"#1 [ab] 100-~200"}, p.describe(result.Changed))
			assert.Empty(p.t, result.Open)
		},
		"a pod that goes on in another run": func(p *pod) {
			p.has(change(110, "abc"), "#2 [c] 110-")
			ended, next := Move(p.open, at(200))
			assert.Equal(p.t, []string{"#1 [ab] 100-200", "#2 [c] 110-200"}, p.describe(ended))
			assert.Equal(p.t, []string{"#3 [abc] 200-"}, p.describe(next))
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := &pod{t: t}
			p.has(change(102, "ab"), "#1 [ab] 100-")
			play(p)
		})
	}
}

func TestAPodThatIsFirstSeenAfterItsEnd(t *testing.T) {
	p := &pod{t: t}
	p.see(record.Sighting{StartUnseen: true, End: at(130), Changes: []record.NICChange{change(500, "a")}}, "#1 [a] ~100-130")
	assert.Empty(t, p.open)
}

func TestAnAttachmentThatIsResolved(t *testing.T) {
	soon, late := &pod{t: t}, &pod{t: t}
	soon.has(change(100, "?"), "#1 [?] 100-")
	soon.has(change(100, "a"), "#1 [a] 100-")
	late.has(change(100, "?"), "#1 [?] 100-")
	late.has(change(110, "a"), "#2 [?] 100-110", "#1 [] 100-", "#3 [a] 110-")
}

func TestADeviceIsOneNICBeforeAndAfterItsAddressIsKnown(t *testing.T) {
	claimed := record.PackNICs(record.HeldNIC{Interface: record.Interface{Name: "?", PCIAddress: "0000:3b:00.0"}})
	ready := record.PackNICs(record.HeldNIC{Interface: record.Interface{Name: "a", MAC: mac.Addr{2, 1}, PCIAddress: "0000:3b:00.0"}})
	p := &pod{t: t}
	p.has(record.NICChange{At: at(100), NICs: claimed}, "#1 [?] 100-")
	p.has(record.NICChange{At: at(110), NICs: ready}, "#1 [a] 100-")
	p.has(record.NICChange{At: at(150), NICs: claimed})
	p.see(record.Sighting{End: at(160)}, "#1 [a] 100-160")
}

func TestAPodsOwnAddress(t *testing.T) {
	withIP := func(second int64, letters, ip string) record.Sighting {
		c := change(second, letters)
		c.PodIP = netip.MustParseAddr(ip)
		return record.Sighting{Changes: []record.NICChange{c}}
	}
	p := &pod{t: t}
	p.see(record.Sighting{Changes: []record.NICChange{change(100, "a")}}, "#1 [a] 100-")
	p.see(withIP(102, "a", "203.0.113.1"), "#1 [a] 100- at 203.0.113.1")
	p.see(record.Sighting{Changes: []record.NICChange{change(150, "a")}})
	p.see(withIP(200, "b", "203.0.113.2"), "#1 [a] 100-200 at 203.0.113.1", "#2 [b] 200- at 203.0.113.2")
	p.see(withIP(200, "b", "203.0.113.3"), "#2 [b] 200- at 203.0.113.3")
	p.see(withIP(300, "c", "203.0.113.3"), "#3 [b] 200-300 at 203.0.113.3", "#2 [] 200- at 203.0.113.3", "#4 [c] 300- at 203.0.113.3")
	p.see(withIP(302, "c", "203.0.113.4"), "#2 [] 200-300 at 203.0.113.3", "#4 [c] 300- at 203.0.113.4")
}

func TestANICKeepsAMasterThatTheReceiverNoLongerKnows(t *testing.T) {
	on := func(second int64, network, master string) record.NICChange {
		nic := record.HeldNIC{Interface: record.Interface{Name: "a", MAC: mac.Addr{2, 1}, Parent: master}, Network: network}
		return record.NICChange{At: at(second), NICs: record.PackNICs(nic)}
	}
	p := &pod{t: t}
	p.has(on(100, "ml/rail", "rail0"), "#1 [a] 100-")
	p.has(on(200, "ml/rail", ""))
	assert.Equal(t, on(0, "ml/rail", "rail0").NICs, p.open[0].NICs)
	p.has(on(300, "ml/other", ""), "#1 [a] 100-")
	assert.Equal(t, on(0, "ml/other", "").NICs, p.open[0].NICs)
}
