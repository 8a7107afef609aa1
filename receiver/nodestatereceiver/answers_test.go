package nodestatereceiver

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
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
		{`{"state":"silent"}`, plan, ""},
		{`{"state":"ambiguous"}`, "", "ambiguous"},
		{`null`, "", "not_listening"},
	} {
		object := mustRead(t, `{"interfaces":{"name":"rail0","mac":"02:00:00:00:00:01","lldp":`+c.lldp+`}}`)
		problem, found := object.physicalPorts(annotated(c.plan).cables)[0].problem()
		if assert.Equal(t, c.want != "", found, c); found {
			assert.Equal(t, c.want, problem.reason)
			assert.Equal(t, c.want == "taken", problem.fix == "")
		}
	}
}
