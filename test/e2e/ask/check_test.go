package ask_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func silent() *interfacestate.LLDP {
	return &interfacestate.LLDP{State: interfacestate.Silent, Cause: "the link is down"}
}

// prepareCabled has a job on a node whose switch port is known.
func prepareCabled(t *testing.T) scene {
	t.Helper()
	s := prepare(t)
	s.SetNodeState(lab.NodeInterfaceState, "gpu-1", lab.NIC{Name: "rail0", MAC: labtest.MAC(1), LLDP: lab.Heard("leaf-7", "Ethernet1")})
	s.RunJob(lab.NewJob("llama", 1), "gpu-1", labtest.MAC(1))
	return s
}

func TestCheckFollowsTheCluster(t *testing.T) {
	t.Parallel()
	s := prepareCabled(t)
	s.StartCollector()
	for range 2 {
		s.says(command("check"),
			`^ok +k8s_job +permissions`, `^ok +k8s_job +crds +Watching Job`, `^ok +k8s_job +namespaces`, `^ok +node_state +source`, `^ok +node_state +switch_ports`,
			`^ok +lifecycle +storage`, `^ok +lifecycle +job_nics`, `^ok +cloudvision +tls`, `^ok +cloudvision +token`, `^ok +job_history`)
		s.crash()
	}

	s.CloudVision.SetRefuseReads(true)
	s.SetNodeState(lab.NodeInterfaceState, "gpu-2", lab.NIC{Name: "rail0", MAC: labtest.MAC(2), LLDP: silent()})
	s.RunJob(lab.NewJob("macvlan", 1), "gpu-2", labtest.MAC(20))
	s.CreateNode("cpu-1")
	s.says(command("check"),
		`^not verified +cloudvision +token`, `^warning +node_state +switch_ports .*silent.*: gpu-2/rail0\n +Fix: `,
		`^warning +lifecycle +job_nics .*`+labtest.MAC(20)+" on gpu-2", `^warning +node_state +inventories .*cpu-1`)

	s.RunJob(lab.NewJob("unlisted", 1), "gpu-3", labtest.MAC(3))
	s.fails(command("check"), `^FAILED +lifecycle +job_nics .*: gpu-3\n +Fix: `)
}

func TestCheckNamesEachMistake(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		mistake func(scene)
		want    []string
	}{
		"the wrong source and a misspelt namespace": {
			func(s scene) {
				s.Collector.Options.Overrides = []string{"receivers::node_state::source: sriov_operator", "receivers::k8s_job::namespaces: [" + s.Namespace + ", trainign]"}
			},
			[]string{`^FAILED +node_state +source .*not installed\n +Fix: .*source: discovery`, `^FAILED +k8s_job +namespaces .* trainign\n +Fix: `},
		},
		"no state object": {
			func(s scene) { s.DeleteNodeState(lab.NodeInterfaceState, "gpu-1") },
			[]string{`^FAILED +node_state +source .*none that lists a NIC\n +Fix: .*Pod Security.*agent.namespace.*source: sriov_operator`, `^warning +node_state +namespaces`},
		},
		"no permissions": {
			scene.dropPermissions,
			[]string{`^FAILED +k8s_job +permissions .*pods in namespace.*\n +Fix: Grant`, `^FAILED +node_state +permissions`},
		},
		"a wrong token and a misspelt kind": {
			func(s scene) {
				s.Collector.Options.Token = "wrong"
				s.Collector.Options.Overrides = []string{"receivers::k8s_job::kinds: [{group: example.com, kind: TrainJbo}]"}
			},
			[]string{`^FAILED +cloudvision +token .*\n +Fix: `, `^warning +k8s_job +crds .*TrainJbo.example.com`},
		},
		"an unknown authority": {
			func(s scene) { s.Collector.Options.CAFile = "" },
			[]string{`^FAILED +cloudvision +tls .*\n +Fix: .*ca_file.*cloudvision.ca`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := prepareCabled(t)
			c.mistake(s)
			s.StartCollector("exporters::cloudvision::dry_run: true")
			s.fails(command("check"), c.want...)
			assert.Empty(t, s.CloudVision.Calls())
		})
	}
}
