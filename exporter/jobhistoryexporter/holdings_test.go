package jobhistoryexporter

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func TestAHoldingHasItsOwnTimesWhateverItsJobSays(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		s, job := newSender(r), newJob("llama", 3).holding(vf(1, 0, 0))
		job.Queue, job.Labels = "research", map[string]string{"team": "ml"}
		pod := podWith("llama-0", 1, gpu(1), record.HeldNIC{Network: "ml/rail", Interface: record.Interface{
			MAC: vf(1, 0, 0), PCIAddress: "0000:10:01.0", RDMADevice: "mlx5_4", IPs: []netip.Addr{netip.MustParseAddr("192.0.2.7")},
		}})
		s.send(nodeAt(0, 1), job.holdings(1, pod))
		s.runUntil(2)
		assert.Equal(t, fabricapi.StateStarting, r.who("gpu-1", time.Time{}).Holders[0].State)

		s.send(job.started(4), job.finished(5, 5), job.holdings(7, ended(pod, 7)))
		s.runUntil(8)
		assert.Equal(t, []fabricapi.Holder{{
			Run: fabricapi.Run{
				ID: "id-llama", Namespace: "ml", Name: "llama", Kind: "Job", Queue: "research", Labels: map[string]string{"team": "ml"},
				State: "completed", Start: minute(3), End: minute(5), Nodes: 1, NICs: 1,
			},
			Holdings: []fabricapi.Holding{{
				Node: "gpu-1", Pod: "llama-0", MAC: "02:00:00:01:00:a0", Network: "ml/rail", IPs: []string{"192.0.2.7"}, PCIAddress: "0000:10:01.0",
				RDMADevice: "mlx5_4", NIC: "rail0v0", Parent: "rail0", Switch: "leaf-0.dc.example", SwitchPort: "Ethernet1/1", From: minute(1), Until: minute(7),
			}},
		}}, r.who("leaf-0:Et1/1", minute(6)).Holders)
		assert.Empty(t, r.holders("leaf-0:Et1/1", minute(7)))
	})
}

func TestHowAHoldingIsTiedToPorts(t *testing.T) {
	own := mac.Addr{0x0a, 0, 0, 0, 0, 1}
	inferred := []string{"gpu-1/rail0 leaf-0:Ethernet1/1 1- inferred", "gpu-1/rail1 leaf-1:Ethernet1/1 1- inferred"}
	for name, tc := range map[string]struct {
		nics      []record.HeldNIC
		want      []string
		on, notOn []string
	}{
		"a VF with a MAC of its own": {
			[]record.HeldNIC{{Interface: record.Interface{MAC: own, PCIAddress: "0000:11:01.1"}}},
			[]string{"gpu-1/rail1v1 leaf-1:Ethernet1/1 1-"}, []string{own.String(), "gpu-1/rail1v1", "leaf-1"}, []string{"leaf-0", "gpu-1/rail1v0"},
		},
		"a NIC with no MAC": {
			[]record.HeldNIC{{Interface: record.Interface{PCIAddress: "0000:11:01.1"}}},
			[]string{"gpu-1/rail1v1 leaf-1:Ethernet1/1 1-"}, []string{"gpu-1/rail1v1", "leaf-1"}, []string{"leaf-0"},
		},
		"a macvlan":            {[]record.HeldNIC{{Interface: record.Interface{MAC: own}}}, inferred, []string{own.String(), "leaf-1:Et1/1"}, []string{"management"}},
		"the host network":     {[]record.HeldNIC{{Network: record.HostNetwork}}, inferred, []string{"gpu-1/rail0"}, []string{"management", "gpu-1/rail0v0"}},
		"no use of the fabric": {nil, []string{"gpu-1/ : 1-"}, []string{"gpu-1"}, []string{"leaf-0"}},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, nil, func(t *testing.T, r *rig) {
				s := newSender(r)
				s.send(nodeAt(0, 1), newJob("llama", 1).holdings(1, podWith("llama-0", 1, gpu(1), tc.nics...)))
				s.runUntil(2)
				assert.Equal(t, tc.want, spell(r.job("llama", minute(1)).Holdings))
				for _, thing := range tc.on {
					assert.Equal(t, []string{"id-llama"}, r.holders(thing, minute(1)), thing)
				}
				for _, thing := range tc.notOn {
					assert.Empty(t, r.holders(thing, minute(1)), thing)
					assert.True(t, r.who(thing, minute(1)).Known, thing)
				}
			})
		})
	}
}

func TestAPodWhoseEndIsNotConfirmedMayStillHold(t *testing.T) {
	withLlama(t, func(t *testing.T, r *rig, s *sender) {
		pod := llamaPod()
		pod.Unconfirmed = minute(4)
		s.send(llama().holdings(3, pod))
		s.runUntil(6)
		for at, want := range map[int]bool{3: false, 5: true} {
			assert.Equal(t, want, r.who("gpu-1", minute(at)).Holders[0].Holdings[0].Approximate, at)
		}
	})
}

func TestNobodyNeedsAnInventory(t *testing.T) {
	withLlama(t, func(t *testing.T, r *rig, s *sender) {
		s.send(nodeRemovedAt(3, 1), nodeAt(5, 1))
		s.runUntil(6)
		assert.Equal(t, []string{"id-llama"}, r.holders("leaf-0:Et1/1", minute(4)))
		for _, thing := range []string{"leaf-1:Et1/1", "gpu-1/rail1"} {
			assert.Contains(t, r.who(thing, minute(4)).Doubt, "had no inventory", thing)
			assert.True(t, r.who(thing, minute(5)).Known, thing)
		}
	})
}

func TestTheOrderOfHoldingsMakesNoDifference(t *testing.T) {
	const pods, minutes = 12, 12
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		var events []record.Event
		want := make([][]string, minutes)
		for i := range pods {
			job, start := newJob(fmt.Sprint("job-", i%3), 0), random.IntN(minutes-2)
			pod, end := podOn(fmt.Sprint("pod-", i), start, vf(1, 0, random.IntN(2))), start+1+random.IntN(minutes-start)
			if events = append(events, job.holdings(start, pod)); end < minutes {
				events = append(events, job.holdings(end, ended(pod, end)))
			}
			for at := start; at < end; at++ {
				want[at] = append(want[at], job.ID+" "+pod.Pod)
			}
		}
		slices.SortStableFunc(events, func(a, b record.Event) int { return a.Time.Compare(b.Time) })
		withRig(t, nil, func(t *testing.T, r *rig) {
			var sent []record.Event
			s := newSender(r)
			s.lose = func(event record.Event) bool { sent = append(sent, event, event); return true }
			s.send(append([]record.Event{nodeAt(0, 1)}, events...)...)
			s.runUntil(minutes)
			random.Shuffle(len(sent), func(i, j int) { sent[i], sent[j] = sent[j], sent[i] })
			for some := range slices.Chunk(sent, 16) {
				r.consume(some...)
			}
			for at := range minutes {
				var got []string
				answer := r.who("leaf-0:Et1/1", minute(at))
				for _, holder := range answer.Holders {
					for _, h := range holder.Holdings {
						got = append(got, holder.ID+" "+h.Pod)
					}
				}
				require.ElementsMatch(t, want[at], got, "seed %d, minute %d", seed, at)
				require.True(t, answer.Known, "seed %d, minute %d", seed, at)
			}
		})
	}
}
