package lldp

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/cmd/interface-discovery/internal/host"
	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/test/fakesysfs"
)

const ownMAC = "\x02\x00\x00\x00\x00\x01"

// wire is a socket with a receive queue, in which nil stands for its interface going away.
type wire struct {
	binding
	frames chan []byte
	closed chan struct{}
	reads  atomic.Int64
}

func (w *wire) Read(buffer []byte) (int, error) {
	select {
	case ethernet := <-w.frames:
		if ethernet == nil {
			return 0, syscall.ENETDOWN
		}
		w.reads.Add(1)
		return copy(buffer, ethernet), nil
	case <-w.closed:
		return 0, os.ErrClosed
	}
}

func (w *wire) Close() error {
	close(w.closed)
	return nil
}

// node has one PF, rail0, and a listener on a fake clock.
type node struct {
	*Listener
	t      *testing.T
	tree   *fakesysfs.Tree
	device fakesysfs.Device
	rail0  fakesysfs.Netdev
	links  []net.Interface
	denied bool
	wires  []*wire
	log    strings.Builder
	writes atomic.Int64
}

func (n *node) interfaces() ([]net.Interface, error) { return slices.Clone(n.links), nil }

func (n *node) listen(link *net.Interface, hasMaster bool) (io.ReadCloser, error) {
	if n.denied {
		return nil, os.ErrPermission
	}
	n.wires = append(n.wires, &wire{binding: binding{link.Index, hasMaster}, frames: make(chan []byte, 256), closed: make(chan struct{})})
	return n.wires[len(n.wires)-1], nil
}

func onNode(t *testing.T, earlier *interfacestate.LLDP, test func(n *node)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		n := &node{t: t, tree: fakesysfs.New(t), links: []net.Interface{{Index: 2, Name: "rail0", Flags: net.FlagRunning}, {Index: 9, Name: "vf0"}}}
		n.device = n.tree.PCI("0000:3b:00.0").Driver("i40e")
		n.rail0 = n.device.Netdev("rail0", net.HardwareAddr(ownMAC).String())
		n.device.VF(0, "0000:3b:00.2").Netdev("vf0", "02:00:00:00:00:02")
		logger := slog.New(slog.NewTextHandler(&n.log, nil))
		n.Listener = NewListener(host.NewScanner(n.tree.Root, logger), logger)
		n.network = n
		defer n.Close()
		n.Restore([]interfacestate.Interface{{NIC: interfacestate.NIC{Name: "rail0"}, LLDP: earlier}})

		ctx, cancel := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer cancel()
		running.Go(func() { n.watchReports(ctx, func() { n.writes.Add(1) }) })
		test(n)
	})
}

// send drops what the queue has no room for, as the kernel does.
func (n *node) send(frames ...[]byte) {
	if len(n.wires) == 0 {
		n.after(0)
	}
	for _, ethernet := range frames {
		select {
		case n.wires[len(n.wires)-1].frames <- ethernet:
		default:
		}
	}
	synctest.Wait()
}

// after scans, lets time pass, and gives what the inventory then says of rail0.
func (n *node) after(wait time.Duration) string {
	_, err := n.Scan()
	require.NoError(n.t, err)
	time.Sleep(wait)
	synctest.Wait()
	inventory, err := n.Scan()
	require.NoError(n.t, err)
	if report := inventory.Interfaces[0].LLDP; report != nil {
		return fmt.Sprint(report.State, " ", report.Detail(), map[bool]string{true: " taken"}[report.Taken])
	}
	return ""
}

func fromSwitch(name string, ttl uint16) []byte {
	return build("\x07"+name, "\x05Et1", ttl, named(name), tlv(tlvCapabilities, isBridge))
}

func fromHost(i int) []byte {
	return build(fmt.Sprint("\x07host-", i), macPort, 120, named("host"), described(fmt.Sprint("eth", i)), tlv(tlvCapabilities, isBridge))
}

func TestARefreshWritesNothingAndTheLastNeighborStays(t *testing.T) {
	onNode(t, nil, func(n *node) {
		for range 20 {
			n.send(fromSwitch("leaf-7", 120))
			assert.Equal(t, "heard leaf-7:Et1", n.after(30*time.Second))
		}
		assert.EqualValues(t, 1, n.writes.Load())
		assert.Equal(t, "heard leaf-7:Et1", n.after(89*time.Second))
		assert.Equal(t, "stale leaf-7:Et1", n.after(time.Hour))
		assert.Len(t, n.wires, 1, "a VF is not listened on")
	})
}

func TestRecablingIsFollowedAtOnce(t *testing.T) {
	for name, unplug := range map[string]func(n *node){
		"a withdrawal":                       func(n *node) { n.send(fromSwitch("leaf-7", 0)) },
		"a lost link":                        func(n *node) { n.links[0].Flags = 0 },
		"a visit to a pod between two scans": func(n *node) { n.send(nil) },
		"a pod's turn":                       func(n *node) { n.links[0].Name = "" },
	} {
		onNode(t, nil, func(n *node) {
			n.send(fromHost(1), fromSwitch("leaf-7", 120))
			unplug(n)
			assert.Equal(t, "stale leaf-7:Et1"+map[string]string{"a pod's turn": " taken"}[name], n.after(time.Second), name)
			n.links[0] = net.Interface{Index: 2, Name: "rail0", Flags: net.FlagRunning}
			n.after(0)
			n.send(fromSwitch("leaf-8", 120))
			assert.Equal(t, "heard leaf-8:Et1", n.after(time.Second), name)
		})
	}
}

func TestTheSwitchIsChosenAmongSeveralNeighbors(t *testing.T) {
	onNode(t, nil, func(n *node) {
		own := fromSwitch("ourselves", 120)
		copy(own[6:], ownMAC)
		n.send(own, build("\x04"+ownMAC, "\x05rail0", 120), build(chassis, macPort, 120))
		for i := range 2 * maxNeighbors {
			n.send(fromHost(i))
		}
		n.send(fromSwitch("leaf-7", 120), fromHost(99))
		assert.Equal(t, "heard leaf-7:Et1", n.after(time.Second))
		assert.Len(t, n.ports["rail0"].live, maxNeighbors)

		n.send(fromSwitch("leaf-8", 10))
		assert.Equal(t, "ambiguous leaf-7:Et1, leaf-8:Et1", n.after(time.Second))
		assert.Equal(t, "heard leaf-7:Et1", n.after(10*time.Second))

		n.after(time.Hour)
		n.send(fromHost(1))
		assert.Equal(t, "stale leaf-7:Et1", n.after(time.Second), "the switch has only gone quiet")
		n.links[0].Flags = 0
		n.after(time.Second)
		n.links[0].Flags = net.FlagRunning
		n.after(silentAfter)
		n.send(fromHost(1))
		assert.Equal(t, "heard host:eth1", n.after(time.Second), "cabled back to back")
	})
}

func TestASilentPortNamesTheLikelyCause(t *testing.T) {
	onNode(t, nil, func(n *node) {
		assert.Empty(t, n.after(time.Minute))
		assert.Regexp(t, "^silent .*rail0 disable-fw-lldp on", n.after(10*time.Second))
		n.after(time.Hour)
		assert.Equal(t, 1, strings.Count(n.log.String(), "disable-fw-lldp"))
		n.links[0].Flags = 0
		assert.Equal(t, "silent "+causeLinkDown, n.after(time.Second))
	})
}

func TestARestartWritesNothingUnlessTheNeighborIsGone(t *testing.T) {
	f, _ := parse(fromSwitch("leaf-7", 120))
	earlier := &interfacestate.LLDP{State: interfacestate.Heard, Neighbor: f.Neighbor}
	onNode(t, earlier, func(n *node) {
		assert.Equal(t, "heard leaf-7:Et1", n.after(30*time.Second))
		n.send(fromHost(1), fromSwitch("leaf-7", 120))
		assert.Equal(t, "heard leaf-7:Et1", n.after(100*time.Second))
		assert.Zero(t, n.writes.Load())
	})
	onNode(t, earlier, func(n *node) { assert.Equal(t, "stale leaf-7:Et1", n.after(70*time.Second)) })
	onNode(t, nil, func(n *node) {
		n.links[0].Flags = 0
		n.after(time.Minute)
		n.Restore([]interfacestate.Interface{{NIC: interfacestate.NIC{Name: "rail0"}, LLDP: earlier}})
		assert.Equal(t, "stale leaf-7:Et1", n.after(time.Second), "the object was slow to be read")
	})
	onNode(t, earlier, func(n *node) {
		n.rail0.MoveToPod()
		n.links = nil
		n.Restore([]interfacestate.Interface{{NIC: interfacestate.NIC{Name: "rail0", MAC: "02:00:00:00:00:01", PCIAddress: "0000:3b:00.0"}}})
		assert.Equal(t, "stale leaf-7:Et1 taken", n.after(time.Second), "a pod has the PF")
	})
}

func TestAFloodCostsBoundedReadsAndWrites(t *testing.T) {
	onNode(t, nil, func(n *node) {
		const seconds = 100
		for second := range seconds {
			for range 300 {
				n.send(build("\x07leaf", "\x05Et1", 120, named(fmt.Sprint("leaf-", second))))
			}
			time.Sleep(time.Second)
		}
		assert.InDelta(t, seconds*framesPerSecond, n.wires[0].reads.Load(), 2*framesPerSecond)
		assert.InDelta(t, reportBurst+5, n.writes.Load(), 1)
		assert.Equal(t, "heard leaf-99:Et1", n.after(30*time.Second))
	})
}

func TestSocketsFollowTheInterfaces(t *testing.T) {
	onNode(t, nil, func(n *node) {
		n.after(0)
		n.rail0.Join(n.tree.Virtual("bond0", "02:00:00:00:00:01", "bond"), "02:00:00:00:00:01")
		n.after(0)
		n.links[0].Index = 3
		n.after(0)
		n.rail0.MoveToPod()
		n.device.Unplug()
		n.after(0)
		var bindings []binding
		for _, w := range n.wires[:3] {
			<-w.closed
			bindings = append(bindings, w.binding)
		}
		assert.Equal(t, []binding{{2, false}, {2, true}, {3, true}}, bindings)
		assert.NotContains(t, n.ports, "rail0")
	})
}

func TestAPortThatAPodHasTakenIsNotAtFault(t *testing.T) {
	for name, c := range map[string]struct {
		flags net.Flags
		wait  time.Duration
		want  string
	}{
		"and waits for a frame": {net.FlagRunning, 30 * time.Second, "stale leaf-7:Et1 taken"},
		"and hears none":        {net.FlagRunning, 2 * time.Minute, "stale leaf-7:Et1"},
		"with its link down":    {0, 2 * time.Second, "stale leaf-7:Et1"},
	} {
		onNode(t, nil, func(n *node) {
			n.send(fromSwitch("leaf-7", 120))
			links := n.links
			n.links = nil
			assert.Equal(t, "stale leaf-7:Et1 taken", n.after(time.Hour))
			n.links, links[0].Flags = links, c.flags
			assert.Equal(t, c.want, n.after(c.wait), "it comes back %s", name)
		})
	}
}

func TestWithoutTheCapabilityItSaysSoOnce(t *testing.T) {
	onNode(t, &interfacestate.LLDP{State: interfacestate.Silent}, func(n *node) {
		n.denied = true
		assert.Empty(t, n.after(time.Hour))
		assert.Equal(t, 1, strings.Count(n.log.String(), "\n"))
		assert.Contains(t, n.log.String(), "NET_RAW")
		assert.Zero(t, n.writes.Load())
	})
}
