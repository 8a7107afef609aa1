package noderules

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func nic(name string, last byte, ips ...string) record.Interface {
	nic := record.Interface{Name: name, MAC: mac.Addr{2, 0, 0, 0, 0, last}, PCIAddress: "pci-" + name}
	for _, ip := range ips {
		nic.IPs = append(nic.IPs, netip.MustParseAddr(ip))
	}
	return nic
}

// history plays snapshots and minutes to the rules, and writes down the events in short.
type history struct {
	t     *testing.T
	rules Rules
	state State
	now   time.Time
	lines []string
	// held is the one MAC that a job holds on the node.
	held mac.Addr
}

func (h *history) take(result Result) {
	h.state = result.State
	for _, event := range result.Events {
		words := []string{strings.TrimPrefix(string(event.Name), "fabric.node.")}
		for _, nic := range event.Node.Interfaces {
			words = append(words, fmt.Sprintf("%s=%d%v", nic.Name, nic.MAC[5], nic.IPs))
		}
		h.lines = append(h.lines, strings.Join(words, " "))
	}
}

func (h *history) holds(pf UnlistedPF) bool { return pf.MAC == h.held }

func (h *history) see(snapshot record.NodeSnapshot) {
	snapshot.Name = "gpu-a"
	h.take(h.rules.Observe(h.state, &snapshot, h.holds, h.now))
}

func (h *history) has(nics ...record.Interface) {
	h.see(record.NodeSnapshot{Namespace: "net", Interfaces: nics})
}

func (h *history) wait(minutes int) {
	h.now = h.now.Add(time.Duration(minutes) * time.Minute)
	h.take(h.rules.Tick(h.state, h.holds, h.now))
}

func (h *history) restart() {
	stored, err := json.Marshal(h.state)
	require.NoError(h.t, err)
	h.state = State{}
	require.NoError(h.t, json.Unmarshal(stored, &h.state))
}

func TestRules(t *testing.T) {
	pf, vf := nic("pf", 1, "192.0.2.1", "192.0.2.2"), nic("vf", 2)
	const first = "updated pf=1[192.0.2.1 192.0.2.2] vf=2[]"
	for name, c := range map[string]struct {
		play func(h *history)
		want []string
	}{
		"order is no change": {play: func(h *history) { h.has(vf, nic("pf", 1, "192.0.2.2", "192.0.2.1"), vf) }},
		"a new RDMA device is, and a missing one is not": {func(h *history) {
			renumbered := vf
			renumbered.RDMADevice = "mlx5_9"
			h.has(pf, renumbered)
			h.has(pf, vf)
		}, []string{"updated pf=1[192.0.2.1 192.0.2.2] vf=2[]"}},
		"an address is": {func(h *history) { h.has(nic("pf", 1), vf) }, []string{"updated pf=1[] vf=2[]"}},
		"a busy VF keeps its details while it is listed, over a restart": {func(h *history) {
			h.restart()
			h.has(pf, record.Interface{PCIAddress: vf.PCIAddress}, record.Interface{PCIAddress: "never-seen"})
			h.has(pf)
			h.has(pf, record.Interface{PCIAddress: vf.PCIAddress})
		}, []string{"updated pf=1[192.0.2.1 192.0.2.2]"}},
		"an object that is made again, empty at first, changes nothing": {play: func(h *history) {
			h.see(record.NodeSnapshot{StateGone: true})
			h.wait(29)
			h.has()
			h.wait(60)
			h.has(pf, vf)
		}},
		"removed with its Node": {func(h *history) { h.see(record.NodeSnapshot{StateGone: true, NodeGone: true}) }, []string{"removed"}},
		"not while its object stays": {play: func(h *history) {
			h.take(h.rules.NodeDeleted(h.state, h.now))
			h.wait(600)
		}},
		"removed after the grace period, once, and may come back": {func(h *history) {
			h.see(record.NodeSnapshot{StateGone: true})
			h.wait(30)
			h.see(record.NodeSnapshot{StateGone: true, NodeGone: true})
			h.has(pf, vf)
		}, []string{"removed", first}},
		"the grace period does not run out unconfirmed after a restart": {play: func(h *history) {
			h.see(record.NodeSnapshot{StateGone: true})
			h.restart()
			h.wait(600)
			h.has(pf, vf)
		}},
		"nor does a restart begin it anew": {func(h *history) {
			h.see(record.NodeSnapshot{StateGone: true})
			h.restart()
			h.wait(31)
			h.take(h.rules.StateDeleted(h.state, h.now))
		}, []string{"removed"}},
	} {
		t.Run(name, func(t *testing.T) {
			h := &history{t: t, rules: Rules{GracePeriod: 30 * time.Minute, Retention: time.Hour}, now: time.Unix(1_800_000_000, 0)}
			h.has(pf, vf)
			c.play(h)
			require.Equal(t, append([]string{first}, c.want...), h.lines)
		})
	}
}

func TestANodeOfWhichNothingWasSaidIsForgottenAtOnce(t *testing.T) {
	h := &history{t: t, now: time.Unix(1_800_000_000, 0)}
	h.see(record.NodeSnapshot{NodeGone: true})
	require.WithinRange(t, h.rules.Expiry(&h.state), time.Unix(0, 0), h.now)
}

func TestRecablingIsAChangeOnceItIsKnown(t *testing.T) {
	h := &history{t: t}
	vf := nic("vf0", 1)
	vf.Parent = "rail0"
	cable := func(name, port string) record.Port {
		return record.Port{Name: name, Switch: "leaf-7", SwitchPort: port}
	}
	for i, step := range []struct {
		cables  []record.Port
		unknown bool
		events  int
	}{
		{cables: []record.Port{cable("rail0", "Et1")}, events: 1},
		{cables: []record.Port{cable("rail0", "Et1"), cable("absent", "Et2")}, events: 1},
		{unknown: true, events: 1},
		{cables: []record.Port{cable("rail0", "Et3")}, events: 2},
		{events: 3},
	} {
		h.see(record.NodeSnapshot{Namespace: "net", Interfaces: []record.Interface{vf}, Ports: step.cables, CablesUnknown: step.unknown})
		assert.Len(t, h.lines, step.events, "step %d", i)
	}
}
