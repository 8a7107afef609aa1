package jobhistoryexporter

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func TestANICChangesHands(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		llama, bert := newJob("llama", 10).holding(vf(1, 0, 0)), newJob("bert", 30).holding(vf(1, 0, 0))
		r.send(nodeAt(0, 1), llama.started(11), llama.finished(21, 20), bert.started(31))
		for _, thing := range []string{vf(1, 0, 0).String(), pf(1, 0).String(), "gpu-1", "gpu-1/rail0v0", "gpu-1/rail0", "leaf-0", "leaf-0:Ethernet1/1"} {
			for at, want := range map[int][]string{9: nil, 10: {"id-llama"}, 19: {"id-llama"}, 20: nil, 30: {"id-bert"}} {
				assert.Equal(t, want, r.holders(thing, minute(at)), "%s at %d", thing, at)
				assert.True(t, r.who(thing, minute(at)).Known)
			}
			assert.Equal(t, []string{"id-bert"}, r.holders(thing, time.Time{}), thing)
		}
		for _, free := range []string{vf(1, 0, 1).String(), pf(1, 1).String(), "gpu-1/rail1", "leaf-1", "management"} {
			assert.Empty(t, r.holders(free, minute(15)), free)
		}
		assert.Equal(t, &fabricapi.Holders{
			Moment: fabricapi.Moment{At: minute(15), Known: true, KnownSince: minute(0)},
			Thing: fabricapi.Thing{Type: fabricapi.ThingSwitchPort, Name: "leaf-0.dc.example:Ethernet1/1", Ports: []fabricapi.Port{
				{Node: "gpu-1", NIC: "rail0", MAC: "02:00:00:01:00:00", PCIAddress: "0000:10:00.0", RDMADevice: "mlx5_0", Switch: "leaf-0.dc.example", SwitchPort: "Ethernet1/1"},
			}},
			Holders: []fabricapi.Holder{{
				Run: fabricapi.Run{ID: "id-llama", Namespace: "ml", Name: "llama", Kind: "Job", State: "completed", Start: minute(10), End: minute(20), Nodes: 1, NICs: 1},
				Holdings: []fabricapi.Holding{{
					Node: "gpu-1", MAC: "02:00:00:01:00:a0", NIC: "rail0v0", Parent: "rail0",
					Switch: "leaf-0.dc.example", SwitchPort: "Ethernet1/1", From: minute(10), Until: minute(20),
				}},
			}},
		}, r.who("leaf-0:Et1/1", minute(15)))

		overTime, err := r.Who(t.Context(), fabricapi.Query{Name: "gpu-1", Since: minute(5), Limit: 1})
		require.NoError(t, err)
		require.Len(t, overTime.Holders, 1)
		assert.Equal(t, "id-bert", overTime.Holders[0].ID)
		assert.Equal(t, 1, overTime.Omitted)
	})
}

func TestTheInventoryOfTheTimeGivesThePort(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		llama := newJob("llama", 10).holding(vf(1, 0, 0), vf(1, 1, 0))
		r.send(nodeAt(0, 1), llama.started(10), recabled(nodeAt(20, 1), "leaf-9", "Ethernet7"), llama.finished(30, 30), nodeRemovedAt(40, 1))
		assert.Equal(t, []string{"id-llama"}, r.holders("leaf-0:Et1/1", minute(19)))
		assert.Empty(t, r.holders("leaf-0:Et1/1", minute(20)))
		assert.Empty(t, r.holders("leaf-9:Et7", minute(19)))
		assert.Equal(t, []string{"id-llama"}, r.holders("leaf-9:Et7", minute(20)))
		assert.Equal(t, []string{
			"gpu-1/rail0v0 leaf-0:Ethernet1/1 10-20", "gpu-1/rail0v0 leaf-9:Ethernet7 20-30", "gpu-1/rail1v0 leaf-1:Ethernet1/1 10-30",
		}, spell(r.job("llama", minute(40)).Holdings))
		assert.Empty(t, r.who("gpu-1", minute(40)).Thing.Ports)
	})
}

func TestAPortIsNotKnownWhileItsCableIsNot(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		r.send(recabled(nodeAt(0, 1), "", ""), newJob("llama", 10).holding(vf(1, 0, 0)).started(10), nodeAt(20, 1))
		for _, thing := range []string{"leaf-0", "leaf-0 Et1/1"} {
			before := r.who(thing, minute(15))
			assert.False(t, before.Known, thing)
			assert.Contains(t, before.Doubt, "gpu-1/rail0")
			assert.True(t, r.who(thing, minute(20)).Known, thing)
		}
		assert.True(t, r.who("leaf-1:Et1/1", minute(15)).Known)
	})
}

func TestAStartWithoutCoverageIsTakenAtItsWord(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		r.send(nodeAt(0, 1), newJob("llama", 10).holding(vf(1, 0, 0)).started(18))
		answer := r.who("0200-0001-00a0", minute(17))
		assert.True(t, answer.Known)
		assert.Equal(t, []string{"gpu-1/rail0v0 leaf-0:Ethernet1/1 10-"}, spell(answer.Holders[0].Holdings))
	})
}

func TestAnUnlistedMACBesideListedOnesInfersTheOtherPorts(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		mixed := newJob("mixed", 1).holding(vf(1, 0, 0), vf(2, 0, 0))
		mixed.MACs = append(mixed.MACs, mac.Addr{0x0a, 0, 0, 0, 0, 1})
		r.send(nodeAt(0, 1), nodeAt(0, 2), mixed.started(1))
		assert.Equal(t, []string{
			"gpu-1/rail0 leaf-0:Ethernet1/1 1- inferred", "gpu-1/rail0v0 leaf-0:Ethernet1/1 1-",
		}, spell(r.who("leaf-0:Et1/1", minute(1)).Holders[0].Holdings))
		assert.Equal(t, []string{"gpu-2/rail1 leaf-1:Ethernet2/1 1- inferred"}, spell(r.who("leaf-1:Et2/1", minute(1)).Holders[0].Holdings))
	})
}

func TestHowAJobIsTiedToPorts(t *testing.T) {
	own, bondMAC := mac.Addr{0x0a, 0, 0, 0, 0, 1}, pf(3, 0)
	bonded := record.Event{Name: record.NodeUpdated, Time: minute(0), Node: &record.Node{
		Name: gpu(3),
		Interfaces: []record.Interface{
			{Name: "bond0", MAC: bondMAC},
			{Name: "ens1", MAC: bondMAC, PCIAddress: "0000:10:00.0", RDMADevice: "mlx5_bond_0"},
			{Name: "ens2", MAC: pf(3, 1), PCIAddress: "0000:10:00.1"},
		},
		Ports: []record.Port{
			{Name: "ens1", MAC: bondMAC, PCIAddress: "0000:10:00.0", Role: record.RoleFabric, Bond: "bond0", Switch: "leaf-a", SwitchPort: "Ethernet3"},
			{Name: "ens2", MAC: pf(3, 1), PCIAddress: "0000:10:00.1", Role: record.RoleFabric, Bond: "bond0", Switch: "leaf-b", SwitchPort: "Ethernet4"},
		},
	}}
	inferred := []string{"gpu-1/rail0 leaf-0:Ethernet1/1 1- inferred", "gpu-1/rail1 leaf-1:Ethernet1/1 1- inferred"}
	for name, tc := range map[string]struct {
		job       record.Job
		want      []string
		on, notOn []string
	}{
		"a whole PF": {
			record.Job{Nodes: []string{"gpu-1"}, MACs: mac.Set{pf(1, 1)}},
			[]string{"gpu-1/rail1 leaf-1:Ethernet1/1 1-"}, []string{"leaf-1:Et1/1"}, []string{"leaf-0", vf(1, 1, 0).String()},
		},
		"a VF with a MAC of its own, by PCI address": {
			record.Job{Nodes: []string{"gpu-1"}, MACs: mac.Set{own}, NICs: []record.PodNIC{{Interface: record.Interface{MAC: own, PCIAddress: "0000:11:01.1"}, Pod: "p", Node: "gpu-1"}}},
			[]string{"gpu-1/rail1v1 leaf-1:Ethernet1/1 1-"}, []string{own.String(), vf(1, 1, 1).String(), pf(1, 1).String(), "leaf-1"}, []string{"leaf-0"},
		},
		"a macvlan": {
			record.Job{Nodes: []string{"gpu-1"}, MACs: mac.Set{own}},
			inferred, []string{own.String(), pf(1, 0).String(), "leaf-1:Et1/1"}, []string{"management", "gpu-1/eno1"},
		},
		"macvlans on several nodes": {
			record.Job{Nodes: []string{"gpu-1", "gpu-9"}, MACs: mac.Set{own}},
			append(append([]string{"/ : 1-"}, inferred...), "gpu-9/ : 1-"), []string{own.String(), "leaf-0:Et1/1", "gpu-9"}, []string{"gpu-2"},
		},
		"the host network": {
			record.Job{Nodes: []string{"gpu-1"}, HostNetwork: true},
			inferred, []string{"gpu-1/rail0", "leaf-0"}, []string{"management", "leaf-0:Et2/1"},
		},
		"no use of the fabric": {
			record.Job{Nodes: []string{"gpu-1"}},
			[]string{"gpu-1/ : 1-"}, []string{"gpu-1"}, []string{"leaf-0", "gpu-1/rail0"},
		},
		"a launcher beside its worker": {
			record.Job{Nodes: []string{"gpu-1", "gpu-2"}, MACs: mac.Set{vf(2, 0, 0)}},
			[]string{"gpu-1/ : 1-", "gpu-2/rail0v0 leaf-0:Ethernet2/1 1-"}, []string{"gpu-1"}, []string{"leaf-0:Et1/1"},
		},
		"a bond": {
			record.Job{Nodes: []string{"gpu-3"}, MACs: mac.Set{bondMAC}},
			[]string{"gpu-3/bond0 leaf-a:Ethernet3 1-", "gpu-3/bond0 leaf-b:Ethernet4 1-"}, []string{"gpu-3/bond0", "gpu-3/ens2", pf(3, 1).String(), "leaf-b:Et4"}, nil,
		},
		"the host network over a bond": {
			record.Job{Nodes: []string{"gpu-3"}, HostNetwork: true},
			[]string{"gpu-3/ens1 leaf-a:Ethernet3 1- inferred", "gpu-3/ens2 leaf-b:Ethernet4 1- inferred"}, []string{"leaf-b"}, nil,
		},
		"a tenant that gives only MACs": {
			record.Job{Tenant: true, MACs: mac.Set{pf(2, 0)}},
			[]string{"gpu-2/rail0 leaf-0:Ethernet2/1 1-"}, []string{"gpu-2", "leaf-0:Et2/1"}, []string{"gpu-1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, nil, func(t *testing.T, r *rig) {
				job := testJob(tc.job)
				job.ID, job.Name, job.State, job.Start = "id", "llama", record.Running, minute(1)
				r.send(nodeAt(0, 1), nodeAt(0, 2), bonded, job.started(1))
				assert.Equal(t, tc.want, spell(r.job("llama", minute(1)).Holdings))
				for _, thing := range tc.on {
					assert.Equal(t, []string{"id"}, r.holders(thing, minute(1)), thing)
				}
				for _, thing := range tc.notOn {
					assert.Empty(t, r.holders(thing, minute(1)), thing)
				}
			})
		})
	}
}

func TestSpellings(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		r.send(nodeAt(0, 12), recabled(nodeAt(0, 2), "00:1c:73:00:00:01", "xe-0/0/1:2"))
		for typed, want := range map[string]string{
			"0200.000c.00a0":                 "02:00:00:0c:00:a0",
			" 02-00-00-0C-00-A0 ":            "02:00:00:0c:00:a0",
			"GPU-12":                         "gpu-12",
			"gpu-12.cluster.local":           "gpu-12",
			"gpu-12/RAIL0":                   "gpu-12/rail0",
			"Leaf-0":                         "leaf-0.dc.example",
			"management.dc.example":          "management",
			"leaf-0:Et12/1":                  "leaf-0.dc.example:Ethernet12/1",
			"leaf-0.dc.example: eth 12/1":    "leaf-0.dc.example:Ethernet12/1",
			"00:1c:73:00:00:01 xe-0/0/1:2":   "00:1c:73:00:00:01:xe-0/0/1:2",
			"00:1C:73:00:00:01":              "00:1c:73:00:00:01",
			"00:1c:73:00:00:01:xe-0/0/1:2.0": "00:1c:73:00:00:01:xe-0/0/1:2",
		} {
			assert.Equal(t, want, r.who(typed, minute(0)).Thing.Name)
			assert.Equal(t, want, r.who(want, minute(0)).Thing.Name)
		}
	})
}

func TestCandidatesCanBeAskedAsTheyAre(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		r.send(in("west", nodeAt(0, 1), recabled(nodeAt(0, 20), "spine.a", "Ethernet1"), recabled(nodeAt(0, 30), "gpu-20", "Ethernet1"))...)
		r.send(in("east", nodeAt(0, 1), recabled(nodeAt(0, 40), "spine.b", "Ethernet1"))...)
		for typed, tc := range map[string]struct {
			code fabricapi.Code
			want []string
		}{
			"gpu-1":             {fabricapi.Ambiguous, []string{"gpu-1@east", "gpu-1@west"}},
			"gpu-1/rail0":       {fabricapi.Ambiguous, []string{"gpu-1/rail0@east", "gpu-1/rail0@west"}},
			"0200.0001.0000":    {fabricapi.Ambiguous, []string{"02:00:00:01:00:00@east", "02:00:00:01:00:00@west"}},
			"spine":             {fabricapi.Ambiguous, []string{"spine.a", "spine.b"}},
			"spine:Et1":         {fabricapi.Ambiguous, []string{"spine.a:Ethernet1", "spine.b:Ethernet1"}},
			"gpu-20":            {fabricapi.Ambiguous, []string{"gpu-20/", "gpu-20:"}},
			"gpu-1@north":       {fabricapi.NotFound, []string{"gpu-1@east", "gpu-1@west"}},
			"manage":            {fabricapi.NotFound, []string{"management"}},
			"gpu-40/eno":        {fabricapi.NotFound, []string{"gpu-40/eno1"}},
			"spine.a:Et99":      {fabricapi.NotFound, []string{"spine.a:Ethernet1"}},
			"02:ff:ff:ff:ff:ff": {fabricapi.NotFound, nil},
			" ":                 {fabricapi.Invalid, nil},
		} {
			_, err := r.Who(t.Context(), fabricapi.Query{Name: typed})
			candidates := requireCode(t, err, tc.code)
			require.GreaterOrEqual(t, len(candidates), len(tc.want), typed)
			assert.Equal(t, tc.want, candidates[:len(tc.want)], typed)
			for _, candidate := range candidates {
				r.who(candidate, minute(0))
			}
		}
	})
}

func TestAGatewayKeepsClustersApart(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		llama := newJob("llama", 1).holding(vf(1, 0, 0))
		r.send(in("west", nodeAt(0, 1), llama.started(1))...)
		llama.Start = minute(11)
		r.send(in("east", recabled(nodeAt(10, 1), "leaf-0"+domain, "Ethernet40/1"), llama.started(11), llama.finished(20, 20))...)

		assert.Len(t, r.holders("leaf-0", minute(15)), 2, "clusters may share a switch")
		assert.Len(t, r.holders("leaf-0@east", minute(15)), 1)
		assert.Equal(t, "east", r.who("leaf-0:Et40/1", minute(15)).Holders[0].Cluster)
		assert.Empty(t, r.holders(vf(1, 0, 0).String()+"@east", minute(20)))
		assert.Len(t, r.holders(vf(1, 0, 0).String()+"@west", minute(20)), 1)
		assert.Equal(t, "west", r.job("ml/llama@east", minute(15)).Neighbors[0].Cluster)

		assert.True(t, r.who("gpu-1@west", minute(5)).Known)
		assert.Equal(t, fabricapi.Moment{At: minute(5), KnownSince: minute(10)}, r.who("gpu-1@east", minute(5)).Moment, "east had not joined")
		assert.Equal(t, fabricapi.Moment{At: minute(15), Known: true, KnownSince: minute(10)}, r.who("gpu-1@east", minute(15)).Moment)
	})
}
