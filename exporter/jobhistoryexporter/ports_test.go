package jobhistoryexporter

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/guid"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func (r *rig) ports(query fabricapi.Query) *fabricapi.PortList {
	r.t.Helper()
	answer, err := r.Ports(r.t.Context(), query)
	require.NoError(r.t, err)
	return answer
}

// problemsIn gives a line for each port and each row of the plan.
func problemsIn(list *fabricapi.PortList) (lines []string) {
	for _, port := range list.Ports {
		lines = append(lines, fmt.Sprint(port.Node, "/", port.NIC, " ", port.Problems))
	}
	for _, e := range list.PlanErrors {
		lines = append(lines, fmt.Sprint(e.Where(), " ", e.Problem))
	}
	return lines
}

func planned(event record.Event, switchName, port string) record.Event {
	event.Node.Ports[1].SetPlan(switchName, port)
	return event
}

func TestPortsWithProblems(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		stale, taken := nodeAt(0, 4), nodeAt(0, 5)
		stale.Node.Ports[1].LLDP, stale.Node.Ports[1].Link = "stale", record.LinkDown
		taken.Node.Ports[1].LLDP, taken.Node.Ports[1].Link = "stale", record.LinkTaken
		r.send(planned(nodeAt(0, 1), "LEAF-0", "Et1/1"), planned(nodeAt(0, 2), "leaf-1", "Et9/1"), planned(recabled(nodeAt(0, 3), "", ""), "leaf-0", "Et3/1"), stale, taken,
			planned(recabled(nodeAt(0, 10), "", ""), "leaf-0", "Et1/1"), recabled(nodeAt(0, 11), "", ""), newJob("llama", 1).holding(vf(3, 0, 0), vf(3, 0, 1)).started(1))

		list := r.ports(fabricapi.Query{Problems: true})
		assert.Equal(t, []string{
			"gpu-1/rail0 [doubled]", "gpu-2/rail0 [miscabled]", "gpu-3/rail0 [never_heard]", "gpu-4/rail0 [stale]", "gpu-10/rail0 [never_heard doubled]",
		}, problemsIn(list))
		assert.Equal(t, []int{21, 5, 1}, []int{list.Checked, list.WithProblems, list.Uncabled})
		assert.Equal(t, []fabricapi.PortHolder{{ID: "id-llama", Namespace: "ml", Name: "llama"}}, list.Ports[2].Holders)
		assert.True(t, list.Known)

		for want, things := range map[string][]string{
			"gpu-1/rail0 [doubled]": {"gpu-1"}, "gpu-2/rail0 [miscabled]": {"leaf-1"}, "gpu-3/rail0 [never_heard], gpu-4/rail0 [stale]": {"gpu-4/mlx5_0", vf(3, 0, 1).String()},
		} {
			assert.Equal(t, want, strings.Join(problemsIn(r.ports(fabricapi.Query{Things: things, Problems: true})), ", "))
		}
		page := r.ports(fabricapi.Query{Limit: 2, Offsets: fabricapi.Offsets{Main: 2}})
		assert.Equal(t, []string{"gpu-1/rail1 []", "gpu-2/eno1 []"}, problemsIn(page))
		assert.Equal(t, 17, page.Omitted)

		who := r.who("leaf-0:Et3/1", time.Time{})
		assert.Equal(t, "gpu-3/rail0 is planned for leaf-0.dc.example:Et3/1, and has never heard it.", who.Thing.Ports[0].Describe())
		assert.True(t, who.Holders[0].Holdings[0].Planned)
		assert.Equal(t, "gpu-4/rail0 last heard leaf-0.dc.example:Ethernet4/1, and no longer does. Its link is down.", r.who("gpu-4/rail0", time.Time{}).Thing.Ports[0].Describe())
		assert.False(t, r.ports(fabricapi.Query{At: minute(-1)}).Known)
	})
}

func TestAPlanThatComesWithTheQuestionReplacesTheOthers(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		r.send(planned(nodeAt(0, 1), "leaf-9", "Et1"), nodeAt(0, 2), planned(recabled(nodeAt(0, 3), "", ""), "leaf-9", "Et3"))
		query := fabricapi.Query{Problems: true, Plan: &fabricapi.PlanFile{Name: "p.csv", Content: []byte(`node,nic,switch,port
gpu-1,mlx5_0,leaf-0,Et1/1
gpu-2,10:00.0,leaf-0,Et7/1
gpu-3,rail0,leaf-0,Et2/1
gpu-2,rail9,leaf-0,Et9/1
gpu-9,rail0,leaf-1,Et9/1
gpu-1,rail1
`)}}
		assert.Equal(t, []string{
			"gpu-2/rail0 [miscabled doubled]", "gpu-3/rail0 [never_heard doubled]", "p.csv line 5 unknown", "p.csv line 6 unknown", "p.csv line 7 bad_row",
		}, problemsIn(r.ports(query)))
		query.Things = []string{"gpu-2"}
		assert.Equal(t, []string{"gpu-2/rail0 [miscabled doubled]", "p.csv line 5 unknown"}, problemsIn(r.ports(query)))

		query.Things, query.Plan.Content = []string{"leaf-5"}, []byte("node,nic,switch,port\ngpu-3,rail0,leaf-5,Et1\n")
		assert.Equal(t, []string{"gpu-3/rail0 [never_heard]"}, problemsIn(r.ports(query)), "a switch that only the plan has")
		query.Things = nil
		assert.Equal(t, 5, r.ports(query).Unplanned)

		for _, content := range []string{"host,nic,switch,port\n", "node,nic,switch,port\n"} {
			query.Plan.Content = []byte(content)
			_, err := r.Ports(t.Context(), query)
			requireCode(t, err, fabricapi.Invalid)
		}
	})
}

func TestImpactCountsEachPortOnce(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		onHost, launcher := newJob("host", 1), newJob("launcher", 1)
		onHost.Nodes, onHost.HostNetwork, launcher.Nodes = []string{gpu(3)}, true, []string{gpu(1)}
		r.send(nodeAt(0, 1), nodeAt(0, 2), nodeAt(0, 3), nodeAt(0, 4), onHost.started(1), launcher.started(1),
			newJob("llama", 1).holding(vf(1, 0, 0), vf(1, 0, 1), vf(1, 1, 0), vf(2, 0, 0), vf(2, 1, 0)).started(1), newJob("apart", 1).holding(vf(4, 1, 0)).started(1))
		impact, err := r.Impact(t.Context(), fabricapi.Query{Things: []string{"leaf-0", "gpu-1", "leaf-0:Et1/1", "LEAF-0"}})
		require.NoError(t, err)
		var rows []string
		for _, job := range impact.Jobs {
			rows = append(rows, fmt.Sprintf("%s %d of %d, %d inferred, on %d", job.Name, job.PortsHit, job.Ports, job.PortsInferred, job.NodesHit))
		}
		assert.Equal(t, []string{"llama 3 of 4, 0 inferred, on 2", "host 1 of 2, 1 inferred, on 1", "launcher 0 of 0, 0 inferred, on 1"}, rows)
		assert.True(t, impact.Known)
		assert.Len(t, impact.Things, 3)

		_, err = r.Impact(t.Context(), fabricapi.Query{Things: []string{"leaf-0", "leaf-77"}})
		requireCode(t, err, fabricapi.NotFound)

		r.send(recabled(nodeAt(5, 4), "leaf-9", "Et1"))
		impact, err = r.Impact(t.Context(), fabricapi.Query{Things: []string{"management", "leaf-9"}, At: minute(2)})
		require.NoError(t, err)
		assert.False(t, impact.Known, "no cable to one of them is known for that time")
	})
}

func TestAPlannedNameThatFitsTwoSwitchesIsAProblem(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		r.send(planned(recabled(nodeAt(0, 1), "sw.dc1", "Et1"), "sw", "Et1"), planned(recabled(nodeAt(0, 2), "sw.dc2", "Et1"), "sw.dc2", "Et1"))
		assert.Equal(t, []string{"gpu-1/rail0 [ambiguous_switch]"}, problemsIn(r.ports(fabricapi.Query{Problems: true})))
	})
}

func TestAJobOnAnUnknownSwitchMayBeHit(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		r.send(nodeAt(0, 1), recabled(nodeAt(0, 2), "", ""), newJob("llama", 5).holding(vf(2, 0, 0)).started(5))
		known := func(at int, names string) bool {
			impact, err := r.Impact(t.Context(), fabricapi.Query{Things: []string{names}, At: minute(at)})
			require.NoError(t, err)
			return impact.Known
		}
		assert.Equal(t, []bool{true, false, true}, []bool{known(1, "leaf-0 leaf-1"), known(5, "leaf-0,gpu-1"), known(5, "leaf-0:Et1/1")})
	})
}

func TestADomainNeverSwallowsAPort(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		r.send(recabled(nodeAt(0, 1), "bare", "Ethernet1"))
		assert.Equal(t, "bare:Ethernet1", r.who("bare.example.net:Et1", time.Time{}).Thing.Name)
		assert.Equal(t, "gpu-1/rail0", r.who("gpu-1.example.net/rail0", time.Time{}).Thing.Name)
		_, err := r.Who(t.Context(), fabricapi.Query{Name: "gpu-1.example.net rubbish 7"})
		requireCode(t, err, fabricapi.NotFound)
	})
}

func TestAJobOnAPortWithoutAKnownSwitchMayBeOnAny(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		s, job := newSender(r), newJob("llama", 2)
		onInfiniBand := recabled(nodeAt(0, 3), "", "")
		onInfiniBand.Node.Ports[1].MAC, onInfiniBand.Node.Ports[1].GUID = mac.Addr{}, guid.GUID{1}
		s.send(nodeAt(0, 1), recabled(nodeAt(0, 2), "", ""), onInfiniBand, newJob("bert", 0).holdings(0, podOn("bert-0", 0, vf(3, 0, 0))))
		s.send(job.holdings(2, podOn("llama-0", 2, vf(2, 0, 0))), job.holdings(4, ended(podOn("llama-0", 2, vf(2, 0, 0)), 4)))
		s.runUntil(6)
		for at, known := range map[int]bool{1: true, 3: false, 5: true} {
			impact, err := r.Impact(t.Context(), fabricapi.Query{Things: []string{"leaf-0"}, At: minute(at)})
			require.NoError(t, err)
			assert.Equal(t, known, impact.Known, at)
			assert.Equal(t, impact.Moment, r.who("leaf-0", minute(at)).Moment, at)
		}
		since, err := r.Who(t.Context(), fabricapi.Query{Name: "leaf-0", Since: minute(1)})
		require.NoError(t, err)
		assert.Contains(t, since.Doubt, "gpu-2/rail0, whose switch is not known")
		assert.True(t, r.who("leaf-0:Et1/1", minute(3)).Known, "the port has a cable to another NIC")
	})
}

func TestAnAnswerAboutASwitchRestsOnEveryNodeWithAnUnknownSwitch(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		events := []record.Event{nodeAt(0, 1), newJob("llama", 0).holding(vf(400, 0, 0)).started(0)}
		for n := 100; n <= 400; n++ {
			events = append(events, recabled(nodeAt(0, n), "", ""))
		}
		r.consume(events...)
		sleepUntil(minute(1))
		assert.Contains(t, r.who("leaf-0", time.Time{}).Doubt, "gpu-400/rail0")

		r.consume(newJob("mistral", 1).holding(vf(1, 0, 0)).started(1))
		sleepUntil(minute(2))
		busy := r.who("leaf-0", time.Time{})
		assert.Len(t, busy.Holders, 1)
		assert.Contains(t, busy.Doubt, "gpu-400/rail0", "its list may lack a job")
	})
}
