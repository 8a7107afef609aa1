package jobhistoryexporter

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// vfWithIP is the first VF of a rail as a pod has it.
func vfWithIP(node, rail int, ip string) record.HeldNIC {
	return record.HeldNIC{Network: "ml/rail", Interface: record.Interface{
		Name: fmt.Sprint("net", rail+1), MAC: vf(node, rail, 0), IPs: []netip.Addr{netip.MustParseAddr(ip)}, RDMADevice: fmt.Sprint("mlx5_1", rail),
	}}
}

func TestAnyClueLeadsToTheJobOfItsTime(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		s, llama, bert := newSender(r), newJob("llama", 10), newJob("bert", 30)
		first := podWith("llama-0", 10, gpu(1), vfWithIP(1, 0, "198.51.100.7"))
		first.PodIP = netip.MustParseAddr("203.0.113.5")
		s.send(nodeAt(0, 1), nodeAt(0, 2), llama.holdings(10, first), llama.holdings(20, ended(first, 20)),
			bert.holdings(30, podWith("bert-0", 30, gpu(2), vfWithIP(2, 1, "198.51.100.7"))))
		s.runUntil(31)
		for typed, name := range map[string]string{
			"198.51.100.7": "198.51.100.7", "::ffff:198.51.100.7<45678>": "198.51.100.7", "0000:0000:0000:0000:0000:ffff:c633:6407": "198.51.100.7",
			"fe80::ff:fe01:a0": vf(1, 0, 0).String(), "203.0.113.5<51234>": "203.0.113.5",
			"gpu-1/mlx5_0": "gpu-1/rail0", "gpu-1 mlx5_0:1": "gpu-1/rail0", "gpu-1/mlx5_10": "gpu-1/mlx5_10",
			"gpu-1 0000:10:01.0": "gpu-1/rail0v0", "gpu-1:10:00.0": "gpu-1/rail0", "gpu-1/00000000:10:01.0": "gpu-1/rail0v0",
			"llama-0": "ml/llama-0", "ML/llama-0": "ml/llama-0", "llama-0.llama.ml.svc": "ml/llama-0",
			"llama-0/mlx5_10": "ml/llama-0/mlx5_10", "ml/llama-0 net1": "ml/llama-0/net1",
			"leaf-0\u00a0Et1/1,": "leaf-0.dc.example:Ethernet1/1", "leaf-0\tethernet 1/1": "leaf-0.dc.example:Ethernet1/1",
		} {
			for _, asked := range []string{typed, name} {
				answer := r.who(asked, minute(15))
				assert.Equal(t, name, answer.Thing.Name, typed)
				assert.True(t, answer.Known, typed)
				assert.Equal(t, []string{"id-llama"}, r.holders(asked, minute(15)), typed)
			}
		}
		assert.Equal(t, []string{"id-bert"}, r.holders("198.51.100.7", time.Time{}))
		assert.Empty(t, r.holders("gpu-1/mlx5_1", minute(15)))
		for typed, latest := range map[string]string{"198.51.100.7": "bert", "llama-0": "llama", "203.0.113.5": "llama"} {
			between := r.who(typed, minute(25))
			assert.True(t, between.Known && len(between.Holders) == 0, typed)
			assert.Equal(t, latest, between.Thing.Latest.Run.Name)
		}
		for _, typed := range []string{"198.51.100.8", "gpu-1/mlx5_7", "gpu-1 0000:99:00.0", "other/llama-0", "llama-0/mlx5_11", "leaf-0:Et1/1 down", "gpu-1 rail0 rail1"} {
			_, err := r.Who(t.Context(), fabricapi.Query{Name: typed, At: minute(15)})
			requireCode(t, err, fabricapi.NotFound)
		}
	})
}

func TestAnIPAddressIsFoundAmongManyThatHaveEnded(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		const pods, ipsOfAPod = 700, 60 // So many fill each Bloom filter, and the search has to go through several pages.
		var holdings []record.Holding
		for pod := range pods {
			nic := vfWithIP(1, 0, "192.0.2.1")
			for i := range ipsOfAPod {
				nic.IPs = append(nic.IPs, netip.AddrFrom4([4]byte{10, byte(pod >> 8), byte(pod), byte(i)}))
			}
			holdings = append(holdings, ended(podWith(fmt.Sprint("p", pod), 0, gpu(1), nic), 1))
		}
		s := newSender(r)
		s.send(newJob("sweep", 0).holdings(2, holdings...))
		for pod := 0; pod < pods; pod += 100 {
			assert.Equal(t, "sweep", r.who(fmt.Sprintf("10.%d.%d.7", pod>>8, pod&0xff), minute(2)).Thing.Latest.Run.Name)
		}
	})
}

func TestAHostsIPAddress(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		node := nodeAt(0, 1)
		for i, ip := range map[int]string{0: "192.0.2.1", 1: "198.51.100.1", 4: "198.51.101.1"} {
			node.Node.Interfaces[i].IPs = []netip.Addr{netip.MustParseAddr(ip)}
		}
		r.send(node, newJob("llama", 1).holding(vf(1, 0, 0)).started(1))
		assert.Equal(t, []string{"id-llama"}, r.holders("198.51.100.1", minute(1)), "the PF of its VF")
		assert.Equal(t, []string{"id-llama"}, r.holders("192.0.2.1", minute(1)), "the node's own address")
		idle := r.who("198.51.101.1", minute(1))
		assert.Empty(t, idle.Holders)
		assert.Equal(t, "gpu-1/rail1 is cabled to leaf-1.dc.example:Ethernet1/1.", idle.Thing.Ports[0].Describe())
	})
}

func TestPodsOfOneName(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		s, ours, theirs := newSender(r), newJob("a", 1), newJob("b", 5)
		theirs.Namespace = "speech"
		other := podOn("worker-0", 5, vf(2, 0, 0))
		other.ID = "other"
		s.send(ours.holdings(1, podOn("worker-0", 1, vf(1, 0, 0))), theirs.holdings(5, other))
		assert.Equal(t, []string{"id-a"}, r.holders("worker-0", minute(2)))
		_, err := r.Who(t.Context(), fabricapi.Query{Name: "worker-0"})
		assert.Equal(t, []string{"ml/worker-0", "speech/worker-0"}, requireCode(t, err, fabricapi.Ambiguous))
	})
}

// hearing moves rail0 to a port as LLDP names it.
func hearing(event record.Event, switchName, chassisID, port, alias string) record.Event {
	rail := &recabled(event, switchName, port).Node.Ports[1]
	rail.ChassisID, rail.SwitchPortAlias, rail.LLDP = chassisID, alias, "heard"
	return event
}

// onEachNode runs the job a on gpu-1, b on gpu-2 and so on, from minute 1.
func onEachNode(r *rig, nodes ...record.Event) {
	r.send(nodes...)
	for i, node := range nodes {
		started := newJob(string(rune('a'+i)), 1).holding(vf(i+1, 0, 0)).started(1)
		started.Resource = node.Resource
		r.send(started)
	}
}

// candidatesOf gives the holders of each candidate for an ambiguous name.
func (r *rig) candidatesOf(typed string) map[string][]string {
	r.t.Helper()
	_, err := r.Who(r.t.Context(), fabricapi.Query{Name: typed})
	holders := map[string][]string{}
	for _, name := range requireCode(r.t, err, fabricapi.Ambiguous) {
		holders[name] = r.holders(name, time.Time{})
	}
	return holders
}

const chassisA, chassisB = "00:1c:73:00:00:0a", "00:1c:73:00:00:0b"

func TestAnExactNameOfAPortBeatsAGuess(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		onEachNode(r,
			hearing(nodeAt(0, 1), "leaf", chassisA, "Eth3", "Ethernet8"), hearing(nodeAt(0, 2), "leaf", chassisA, "Eth8", "Ethernet28"),
			hearing(nodeAt(0, 3), "dell", chassisB, "ethernet1/1/7:1", "GPU servers"), hearing(nodeAt(0, 4), "dell", chassisB, "ethernet1/1/7:2", "GPU servers"),
			hearing(nodeAt(0, 5), "qfx", "", "et-0/0/9:3", "552"))
		for typed, want := range map[string]string{
			"leaf:Ethernet8": "id-a", "leaf:Eth8": "id-b", "leaf:eth3": "id-a", "leaf:Ethernet28": "id-b", chassisA + ":Eth3": "id-a",
			"dell Eth 1/1/7:2": "id-d", "qfx et-0/0/9:3": "id-e", "qfx:et-0/0/9:3.0": "id-e", "qfx:552": "id-e",
		} {
			assert.Equal(t, []string{want}, r.holders(typed, time.Time{}), typed)
		}
		assert.Equal(t, map[string][]string{"leaf:Eth3": {"id-a"}, "leaf:Eth8": {"id-b"}}, r.candidatesOf("leaf:Et8"))
		assert.Equal(t, map[string][]string{"dell:ethernet1/1/7:1": {"id-c"}, "dell:ethernet1/1/7:2": {"id-d"}}, r.candidatesOf("dell:GPU servers"))
		_, err := r.Who(t.Context(), fabricapi.Query{Name: "leaf:Ethernet3"})
		requireCode(t, err, fabricapi.NotFound)
	})
}

func TestTwoChassisAreTwoSwitches(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		onEachNode(r, hearing(nodeAt(0, 1), "sonic", chassisA, "etp1", ""), hearing(nodeAt(0, 2), "sonic", chassisB, "etp1", ""), hearing(nodeAt(0, 3), "sonic", chassisB, "etp2", ""))
		assert.Equal(t, map[string][]string{"sonic#001c7300000a:etp1": {"id-a"}, "sonic#001c7300000b:etp1": {"id-b"}}, r.candidatesOf("sonic:etp1"))
		assert.Empty(t, r.job("a", time.Time{}).Neighbors)
		assert.Equal(t, []string{"sonic#001c7300000b"}, r.job("b", time.Time{}).Neighbors[0].Switches)
		assert.Zero(t, r.ports(fabricapi.Query{}).WithProblems, "they are not doubled")
	})
}

func TestOneSwitchMayHaveSeveralChassisIDs(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		onEachNode(r, hearing(nodeAt(0, 1), "nexus", chassisA, "Ethernet1/1", ""), hearing(nodeAt(0, 2), "nexus", chassisB, "Ethernet1/2", ""),
			hearing(nodeAt(0, 3), "leaf", "00:1c:73:10:00:00", "Et1", ""))
		assert.Len(t, r.holders("nexus", time.Time{}), 2, "NX-OS has one for each port")

		r.send(hearing(nodeAt(5, 3), "leaf", "00:1c:73:20:00:00", "Et1", ""))
		for _, at := range []int{2, 5} {
			assert.Equal(t, []string{"id-c"}, r.holders("leaf:Et1", minute(at)), "the switch was replaced")
		}
	})
}

func TestAnotherClustersBareNameIsAThirdSwitch(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		onEachNode(r, in("west", recabled(nodeAt(0, 1), "leaf-3.dc1", "Et1"))[0], in("west", recabled(nodeAt(0, 2), "leaf-3.dc2", "Et1"))[0],
			in("east", recabled(nodeAt(0, 3), "leaf-3", "Et1"))[0])
		assert.Equal(t, map[string][]string{"leaf-3.dc1": {"id-a"}, "leaf-3.dc2": {"id-b"}, "leaf-3#east": {"id-c"}}, r.candidatesOf("leaf-3"))
		assert.Equal(t, []string{"id-c"}, r.holders("leaf-3:Et1@east", time.Time{}))
		assert.Empty(t, r.job("c", time.Time{}).Neighbors)
	})
}

func TestARecablingIsAChangeUnderTheJobAndNoChangeOfHands(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		s, llama := newSender(r), newJob("llama", 10)
		s.send(nodeAt(0, 1), nodeAt(0, 2), llama.holdings(10, podOn("llama-0", 10, vf(1, 0, 0))), llama.holdings(15, podOn("llama-1", 15, vf(2, 1, 0))),
			recabled(nodeAt(18, 2), "leaf-9", "Ethernet8"), recabled(nodeAt(19, 1), "", ""), recabled(nodeAt(20, 1), "leaf-9", "Ethernet7"))
		s.runUntil(30)
		moved := []fabricapi.Recabling{{Time: minute(20), Node: "gpu-1", NIC: "rail0", From: "leaf-0.dc.example:Ethernet1/1", To: "leaf-9:Ethernet7"}}
		changes := []fabricapi.Change{
			{Time: minute(10), Nodes: 1, NICs: 1, First: true},
			{Time: minute(15), Nodes: 2, NICs: 2, Joined: []string{"gpu-2"}},
			{Time: minute(20), Nodes: 2, NICs: 2, Recabled: moved},
		}
		for window, want := range map[[2]int][]fabricapi.Change{{5, 30}: changes, {12, 30}: changes[1:], {12, 17}: changes[1:2], {21, 30}: {}} {
			job, err := r.Job(t.Context(), fabricapi.Query{Name: "llama", Since: minute(window[0]), At: minute(window[1])})
			require.NoError(t, err)
			assert.Equal(t, want, job.Changes, window)
			assert.True(t, job.Known && job.ChangesOmitted == 0, window)
		}
		for _, name := range []string{"leaf-0:Et1/1", "leaf-9:Et7", "gpu-1/rail0v0"} {
			assert.Equal(t, moved, r.who(name, minute(25)).Thing.Recablings, name)
		}
		assert.Empty(t, r.who("leaf-0:Et1/1", minute(15)).Thing.Recablings)
		assert.Equal(t, &fabricapi.Period{From: minute(10)}, r.who("gpu-1/rail0v0", minute(25)).Holders[0].Holdings[0].Whole)
	})
}

func TestAJobsFilterReadsNamesAsWhoDoes(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		s, llama := newSender(r), newJob("llama", 1)
		pods := []record.Holding{podWith("llama-0", 1, gpu(1), vfWithIP(1, 0, "198.51.100.7"), vfWithIP(1, 1, "198.51.101.7")), podOn("llama-10", 1, vf(10, 0, 0))}
		s.send(nodeAt(0, 1), recabled(nodeAt(0, 10), "leaf-10", "Ethernet5/1"), llama.holdings(1, pods...), llama.holdings(5, ended(pods[0], 5), ended(pods[1], 5)))
		s.runUntil(6)
		for filter, want := range map[string]string{
			"leaf-1": "gpu-1/rail1v0", "leaf-10:Et5/1": "gpu-10/rail0v0", "Et5/1": "gpu-10/rail0v0", "gpu-1": "gpu-1/rail0v0 gpu-1/rail1v0", "llama-10": "gpu-10/rail0v0",
			"rail0": "gpu-1/rail0v0 gpu-10/rail0v0", "198.51.101.7": "gpu-1/rail1v0", "0200.000a.00a0": "gpu-10/rail0v0", "leaf": "",
		} {
			job, err := r.Job(t.Context(), fabricapi.Query{Name: "llama", Filter: filter})
			require.NoError(t, err)
			var got []string
			for _, h := range job.Holdings {
				if h.Matches {
					got = append(got, h.Node+"/"+h.NIC)
				}
			}
			assert.Equal(t, want, strings.Join(got, " "), filter)
		}
	})
}

func TestJobsCanBeNarrowed(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		done, other := newJob("done", 1).holding(vf(1, 0, 0)), newJob("other", 2).holding(vf(2, 0, 0))
		other.Namespace = "speech"
		r.send(in("west", done.finished(2, 2), other.started(2))...)
		s := newSender(r)
		s.cluster = "east"
		s.send(newJob("early", 3).holdings(3, podOn("early-0", 3, vf(1, 0, 0))), newJob("never", 3).holdings(4, ended(podOn("never-0", 3, vf(2, 0, 0)), 4)))
		for want, query := range map[string]fabricapi.Query{
			"done": {States: []string{"Completed"}}, "other": {Namespace: "speech"}, "other done": {Cluster: "WEST"}, "early": {States: []string{"starting"}},
			"never other": {States: []string{"running", "not_started"}}, "": {Cluster: "east", States: []string{"running"}},
		} {
			query.Since = minute(0)
			var names []string
			for _, run := range r.jobs(query).Runs {
				names = append(names, run.Name)
			}
			assert.Equal(t, want, strings.Join(names, " "))
		}
		_, err := r.Jobs(t.Context(), fabricapi.Query{States: []string{"done"}})
		requireCode(t, err, fabricapi.Invalid)
		_, err = r.Jobs(t.Context(), fabricapi.Query{Cluster: "north"})
		assert.ElementsMatch(t, []string{"east", "west"}, requireCode(t, err, fabricapi.NotFound))
	})
}
