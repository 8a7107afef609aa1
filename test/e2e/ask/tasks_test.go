package ask_test

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

// This file has the tasks of an engineer on call, each done with one command.

func railMAC(node, rail, vf int) string { return labtest.MAC(node<<8 | rail<<4 | vf) }

// rails gives a node two, with one VF each. Rail r of gpu-n leads to leaf-r:Ethernet<n>/1.
func rails(node int) (nics []lab.NIC) {
	for rail := range 2 {
		nics = append(nics, lab.NIC{
			Name: fmt.Sprint("rail", rail), MAC: railMAC(node, rail, 0), PCIAddress: fmt.Sprintf("0000:1%d:00.0", rail), RDMADevice: fmt.Sprint("mlx5_", rail),
			Link: "up", LLDP: lab.Heard(fmt.Sprintf("leaf-%d.example.net", rail), fmt.Sprintf("Ethernet%d/1", node)),
			VFs: []lab.NIC{{
				Name: fmt.Sprintf("rail%dv0", rail), MAC: railMAC(node, rail, 1), PCIAddress: fmt.Sprintf("0000:1%d:00.2", rail), RDMADevice: fmt.Sprint("mlx5_", 2+rail),
			}},
		})
	}
	return nics
}

func (s scene) setRails(node int, nics []lab.NIC) {
	s.SetNodeState(lab.NodeInterfaceState, fmt.Sprint("gpu-", node), nics...)
}

// runOnRails runs a job with a pod on each node, which has the VF of each rail. That of rail r of gpu-n has the address 198.51.10r.n,
// and the pod itself 203.0.113.n.
func (s scene) runOnRails(name string, labels map[string]string, nodes ...int) (pods []*corev1.Pod) {
	job := lab.NewJob(name, int32(len(nodes)))
	job.Labels = labels
	job = s.CreatePlayedJob(job)
	kubelet, ctx := s.Cluster.Kubelet(), s.t.Context()
	for i, node := range nodes {
		pod := s.AddPod(job, fmt.Sprint(name, "-", i))
		status := fmt.Sprintf(`[{"name": "ml/a", "interface": "net1", "mac": %q, "ips": ["198.51.100.%d"]}, {"name": "ml/b", "interface": "net2", "mac": %q, "ips": ["198.51.101.%[2]d"]}]`,
			railMAC(node, 0, 1), node, railMAC(node, 1, 1))
		require.NoError(s.t, errors.Join(kubelet.Bind(ctx, pod, fmt.Sprint("gpu-", node)), kubelet.Attach(ctx, pod, status), kubelet.Start(ctx, pod),
			kubelet.Update(ctx, pod, func(pod *corev1.Pod) { pod.Status.PodIP = fmt.Sprint("203.0.113.", node) })))
		pods = append(pods, pod)
	}
	s.says(command("job", s.named(name)), " running ", fmt.Sprintf("held then: %d pods?,", len(nodes)))
	return pods
}

// exits waits until fabricctl has the exit status, and gives what it printed as CSV, by column.
func (s scene) exits(want int, args ...string) (rows []map[string]string) {
	s.t.Helper()
	var output []byte
	s.WaitFor(func() (err error) {
		cmd := s.Collector.FabricctlCommand(s.t.Context(), append(args, "--exit-code", "-o", "csv")...)
		if output, err = cmd.Output(); cmd.ProcessState.ExitCode() != want {
			return errors.Join(err, fmt.Errorf("fabricctl %q does not exit with %d:\n%s", args, want, output))
		}
		return nil
	})
	records, err := csv.NewReader(bytes.NewReader(output)).ReadAll()
	require.NoError(s.t, err)
	for i := 1; i < len(records); i++ {
		row := map[string]string{}
		for column, name := range records[0] {
			row[name] = records[i][column]
		}
		rows = append(rows, row)
	}
	return rows
}

func columns(rows []map[string]string, names ...string) (lines []string) {
	for _, row := range rows {
		var cells []string
		for _, name := range names {
			cells = append(cells, row[name])
		}
		lines = append(lines, strings.Join(cells, " "))
	}
	return lines
}

func TestAnNCCLErrorLeadsToTheJobAndThePort(t *testing.T) {
	t.Parallel()
	s := prepare(t)
	s.StartCollector()
	s.setRails(1, rails(1))
	s.setRails(2, rails(2))
	s.says(command("who", "gpu-2/mlx5_1"), `^gpu-2/rail1 is cabled to leaf-1.example.net:Ethernet2/1\. Its link is up\.$`, "Nobody held it")
	pods := s.runOnRails("llama", nil, 1, 2)
	during := nextSecond().UTC()

	moved := rails(2)
	moved[1].LLDP = lab.Heard("leaf-9", "Ethernet7")
	s.setRails(2, moved)
	changes := s.says(command("job", "llama", "--since", "1h"), `^\S+ \S+ +2 +4 +gpu-2/rail1 was recabled from leaf-1.example.net:Ethernet2/1 to leaf-9:Ethernet7$`)
	shown := regexp.MustCompile(`(\S+ \S+) +2 +4 +gpu-2/rail1 was`).FindStringSubmatch(changes)[1]
	s.says(command("who", "gpu-2/rail1", "--at", shown), "is cabled to leaf-9:Ethernet7")
	s.says(command("who", "leaf-1:Et2/1"), "was recabled from .* to leaf-9:Ethernet7")

	nextSecond()
	s.Succeed(pods...)
	s.says(command("who", "198.51.101.2"), "Nobody held it", "^Its latest holder is "+s.named("llama"))
	for _, clue := range [][]string{
		{"gpu-2/mlx5_1"}, {"gpu-2/mlx5_3:1"}, {"::ffff:198.51.101.2"}, {"0000:0000:0000:0000:0000:ffff:c633:6502"}, {"gpu-2", "0000:11:00.2"},
		{"203.0.113.2<51234>"}, {"llama-1"}, {"llama-1/mlx5_3"}, {"leaf-1", "ethernet", "2/1"},
	} {
		for _, at := range []string{during.Format(time.Stamp), during.In(time.FixedZone("", 3600)).Format("2006-01-02 3:04:05 PM") + " UTC+1"} {
			s.says(slices.Concat(command("who", "--at", at), clue), "^"+s.named("llama")+` .* gpu-2 +rail1v0 .* leaf-1.example.net:Ethernet2/1 .* llama-1$`)
		}
	}
	s.fails(command("who", "gpu-2/mlx5_1", "--at", "02:10 or so"), `"or so" is no date or zone`)
}

func TestAChangeWindowNamesTheJobsAndTheirOwners(t *testing.T) {
	t.Parallel()
	s := prepare(t)
	s.StartCollector("receivers::k8s_job::labels: [team]")
	for node := range 4 {
		s.setRails(node+1, rails(node+1))
	}
	s.runOnRails("llama", map[string]string{"team": "speech", "kueue.x-k8s.io/queue-name": "research"}, 1, 2)
	s.runOnRails("bert", map[string]string{"team": "search"}, 3)

	assert.Equal(t, []string{s.Namespace + " llama research team=speech 3 4", s.Namespace + " bert  team=search 1 2"},
		columns(s.exits(2, "impact", "leaf-0", "gpu-2"), "namespace", "job", "queue", "labels", "ports_hit", "ports"))
	s.says(command("impact", "leaf-0", "gpu-2"), `llama .* 3 of 4 +2 of 2 +research +team=speech$`)
	s.says(command("who", "gpu-1/rail0"), `llama-0 +research +team=speech$`)
	assert.Empty(t, s.exits(0, "impact", "gpu-4", "leaf-1:Et4/1"))
	assert.Empty(t, s.exits(0, "who", "gpu-4"))
	assert.Empty(t, s.exits(3, "impact", "gpu-4", "--at", "2h ago"))
	assert.Empty(t, s.exits(1, "impact", "gpu-4", "leaf-77"))

	s.says(command("jobs", "--state", "running", "--namespace", s.Namespace), "llama .* research +team=speech$", "bert")
	s.says(command("jobs", "--state", "failed,cancelled"), "None of those that ran then fits")
}

func TestABringUpListsEveryDifferenceFromThePlan(t *testing.T) {
	t.Parallel()
	const nodes = 16
	s := prepare(t)
	plan, want := "Hall 2;;;\r\n;;;\r\nSwitch;Port;Node;NIC\r\n", []string{}
	for node := 1; node <= nodes; node++ {
		nics := rails(node)
		switch {
		case node <= 10:
			nics[0].LLDP, nics[1].LLDP = nics[1].LLDP, nics[0].LLDP
			want = append(want, fmt.Sprintf("gpu-%d rail0 miscabled", node), fmt.Sprintf("gpu-%d rail1 miscabled", node))
		case node == 11:
			nics[0].Link, nics[0].LLDP = "down", &interfacestate.LLDP{State: interfacestate.Silent, Cause: "the link is down"}
			want = append(want, "gpu-11 rail0 never_heard")
		case node == 12:
			nics[1].Link, nics[1].LLDP.State = "down", interfacestate.Stale
			want = append(want, "gpu-12 rail1 stale,doubled")
		case node == 13:
			nics[1].LLDP = rails(12)[1].LLDP
			want = append(want, "gpu-13 rail1 miscabled,doubled")
		}
		s.setRails(node, nics)
		plan += fmt.Sprintf("leaf-0;Et%d/1;gpu-%[1]d;mlx5_0\r\nleaf-1;Et%[1]d/1;gpu-%[1]d;%s\r\n", node, railMAC(node, 1, 0))
	}
	path := filepath.Join(t.TempDir(), "cabling.csv")
	require.NoError(t, os.WriteFile(path, []byte("\ufeff"+plan+"leaf-0;Et17/1;gpu-17;rail0\r\nleaf-0;;gpu-1;rail2\r\n"), 0o600))
	problems := func(args ...string) []string {
		return columns(s.exits(2, append(command("ports", "--problems"), args...)...), "node", "nic", "problems")
	}
	withBadRows := append(slices.Clone(want), "gpu-17 rail0 unknown", "gpu-1 rail2 bad_row")

	s.StartCollector("extensions::fabric_api::read_only: true")
	s.says(command("ports"), fmt.Sprintf("^Ports with a problem: 2 of %d", 2*nodes), `^gpu-16 +rail1 +mlx5_1 +up +leaf-1.example.net:Ethernet16/1 `)
	assert.Equal(t, withBadRows, problems("--plan", path))
	s.says(command("ports", "--problems", "--plan", path), "^cabling.csv line 36 +gpu-17 .* unknown", "^cabling.csv line 37 +gpu-1 .* its port is empty")
	assert.Empty(t, s.exits(0, "ports", "--problems", "--plan", path, "gpu-14", "leaf-0:Et15/1"))

	// The same file is the collector's own plan.
	s.StopCollector()
	s.StartCollector("receivers::node_state::cabling_file: " + path)
	s.says(command("ports"), fmt.Sprintf("^Ports with a problem: %d of", len(want)))
	assert.Equal(t, withBadRows, problems())
	s.says(command("who", "leaf-0:Et11/1"), `^gpu-11/rail0 is planned for leaf-0.example.net:Et11/1, and has never heard it\. Its link is down\.$`)
	s.says(command("check"), "switch_ports .* has never heard its switch: gpu-11/rail0", "switch_ports .* and 13 more$", `cabling_plan .* line 36 \(gpu-17/rail0`)
	for _, check := range asJSON[fabricapi.Report](s, "check").Checks {
		if assert.NotContains(t, check.Detail, " more"); strings.Contains(check.Detail, "another switch port") {
			assert.Len(t, check.Names, 21)
		}
	}

	require.NoError(t, os.WriteFile(path, []byte("node,nic,switch,port\ngpu-16,rail0,leaf-5,Et1\n"), 0o600))
	s.says(command("ports"), "^Ports with a problem: 3 of")
	assert.Equal(t, []string{"gpu-12 rail1 stale,doubled", "gpu-13 rail1 doubled", "gpu-16 rail0 miscabled"}, problems())
	require.NoError(t, os.Remove(path))
	assert.Empty(t, s.exits(3, "ports", "--problems", "gpu-14"))
	s.fails(command("check"), "FAILED .* cabling_plan .* no such file")
}

func TestABlockedResubmissionIsNotTakenForTheOldRun(t *testing.T) {
	t.Parallel()
	s := prepare(t)
	s.StartCollector()
	old, pod := s.RunJob(labtest.Played(lab.NewJob("llama", 1)), "gpu-1", vfMAC)
	s.WaitForJob(labtest.ID(old), labtest.Running(vfMAC))
	s.Delete(old, "Background")
	s.DeletePod(pod)
	s.says(command("job", "llama"), " cancelled")

	again := s.AddPod(s.CreatePlayedJob(lab.NewJob("llama", 1)), "again")
	s.FailToSchedule(again, "0/4 nodes are available")
	s.says(command("job", "llama"), `^A new job of this name is blocked \(unschedulable\)\. .*0/4 nodes are available`)
}
