package nodestatereceiver

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver/internal/questions"
)

func (r *rig) checks() (results []string) {
	checks, _ := r.check()
	for _, check := range checks {
		results = append(results, fmt.Sprint(check.Name, " ", check.Status))
	}
	return results
}

func TestCheckJudgesOnlyWhatIsListed(t *testing.T) {
	withRig(t, func(r *rig) {
		assert.Equal(r.t, []string{"source not_verified"}, r.checks())
		r.listAll()
		assert.Equal(r.t, []string{"source ok", "inventories warning", "switch_ports warning"}, r.checks())
		_, empty := r.check()
		assert.Equal(r.t, []string{"b"}, empty)

		r.nodesListed([]*nodeObject{annotated("rail0=leaf-7:Et1")})
		assert.Equal(r.t, []string{"source ok", "inventories ok", "switch_ports ok"}, r.checks())
		r.nodesInterrupted(kube.Forbidden)
		assert.Equal(r.t, []string{"source ok", "inventories not_verified", "switch_ports ok"}, r.checks())
		assert.Empty(r.t, r.OutOfStep(r.t.Context()), "the receiver can do without Nodes")

		r.statesInterrupted(scopeB, kube.Stale)
		assert.Len(r.t, r.OutOfStep(r.t.Context()), 1)
		r.setScopes(nil)
		assert.Equal(r.t, []string{"source failed"}, r.checks())
	})
}

func TestWhyAPortIsInDoubt(t *testing.T) {
	const plan = "rail0=leaf-7:Et1"
	for _, c := range []struct{ lldp, plan, want string }{
		{`{"state":"heard","switch":"leaf-7","port":"Ethernet1"}`, plan, ""},
		{`{"state":"heard","switch":"leaf-8","port":"Ethernet1"}`, plan, "differs"},
		{`{"state":"stale","switch":"leaf-7","port":"Ethernet1"}`, plan, "stale"},
		{`{"state":"stale","switch":"leaf-7","port":"Ethernet1","taken":true}`, "", "taken"},
		{`{"state":"silent","taken":true}`, "", "taken_unheard"},
		{`{"state":"silent"}`, "", "silent"},
		{`{"state":"silent"}`, plan, "never_heard"},
		{`null,"link":"down"`, plan, "never_heard"},
		{`null`, plan, "only_planned"},
		{`{"state":"ambiguous"}`, "", "ambiguous"},
		{`null`, "", "not_listening"},
	} {
		object := mustRead(t, `{"interfaces":{"name":"rail0","mac":"02:00:00:00:00:01","lldp":`+c.lldp+`}}`)
		port := object.physicalPorts(plannedRows{annotation: annotated(c.plan).rows})[0]
		steps := questions.ExplainPort(questions.Port{Port: port.Port})
		if assert.Equal(t, c.want != "", steps != nil, c); steps != nil {
			assert.Equal(t, c.want, steps[0].Reason)
			assert.Equal(t, c.want == "taken" || c.want == "only_planned", steps[0].Fix == "")
		}
	}
}

func TestTwoChassisOfOneNameGetAWarning(t *testing.T) {
	var ports []questions.Port
	for _, chassis := range []string{"02:00:00:00:00:01", "02:00:00:00:00:02"} {
		ports = append(ports, questions.Port{Node: chassis, Port: record.Port{Name: "rail0", LLDP: "heard", Switch: "sonic", SwitchPort: "etp1", ChassisID: chassis}})
	}
	checks := questions.CheckPorts(ports)
	require.Len(t, checks, 1)
	assert.Equal(t, "These switches have a name that fits another switch too: sonic#020000000001, sonic#020000000002", checks[0].Detail)
}
