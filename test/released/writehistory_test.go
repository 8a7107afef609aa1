//go:build writestate

package released

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func TestWriteHistory(t *testing.T) {
	env := prepareRelease(t)
	answers := makeHistory(t, env)
	require.NoFileExists(t, filepath.Join(env.Collector.StorageDir(), historyFile+"-wal"), "a clean stop leaves all in one file")
	folder := save(t, env, "history", append(stateFiles(), historyFile)...)
	writeJSON(t, filepath.Join(folder, answersFile), answers)
}

func TestWriteHistoryOnPostgres(t *testing.T) {
	database, err := lab.StartPostgres(t.Context())
	require.NoError(t, err)
	t.Cleanup(database.Close)
	env := prepareRelease(t)
	answers := makeHistory(t, env, lab.OnPostgres(database.DSN(), "released"))
	dump, err := database.Dump()
	require.NoError(t, err)
	folder := save(t, env, "history-postgres")
	require.NoError(t, os.WriteFile(filepath.Join(folder, dumpFile), []byte(dump), 0o644))
	writeJSON(t, filepath.Join(folder, answersFile), answers)
}

// makeHistory stops the collector with jobs in flight, and gives what it last said of three moments.
func makeHistory(t *testing.T, env *labtest.Env, overrides ...string) []answer {
	t.Helper()
	otlp, err := lab.ReservePort(t.Context())
	require.NoError(t, err)
	t.Cleanup(otlp.Release)
	env.StartCollector(append(overrides,
		steadyEndpoint(t, env.CloudVision.Listener),
		"receivers::otlp::protocols::http::endpoint: "+otlp.Address(),
		"service::pipelines::logs/tenants: {receivers: [otlp], exporters: [cloudvision, job_history]}")...)
	addFabric(t, env)
	require.NoError(t, env.Collector.WaitUntilKnown(t.Context()))

	var moments []time.Time
	mark := func() {
		time.Sleep(writeDelay)
		moments = append(moments, time.Now().UTC())
		time.Sleep(writeDelay)
	}
	// A NIC's number has its node's in the second byte.
	start := func(name string, nics ...int) (string, []*corev1.Pod) {
		job := env.CreateJob(lab.NewJob(name, int32(len(nics))))
		pods := env.NewPods(job, len(nics))
		var macs []string
		for i, nic := range nics {
			macs = append(macs, labtest.MAC(nic))
			env.Run(pods[i], fmt.Sprint("gpu-", nic>>8), macs[i])
		}
		env.WaitForJob(labtest.ID(job), labtest.Running(macs...))
		return labtest.ID(job), pods
	}

	finished, pods := start("finished", 0x101)
	mark()
	env.Succeed(pods...)
	env.WaitForJob(finished, labtest.Completed(labtest.MAC(0x101)))
	mark()
	start("running", 0x101, 0x201)
	start("ending", 0x102)
	start("vanishing", 0x202)
	startHostNetworkJob(env, "gpu-3")
	allocateToTenant(t, env, otlp, "gpu-4")
	mark()

	var answers []answer
	for _, at := range moments {
		for _, name := range []string{
			labtest.MAC(0x101), "gpu-1/rail0v1", "gpu-2/rail0", "gpu-1", "gpu-3", "gpu-4",
			"leaf-1:Ethernet1", "leaf-2:Ethernet3", "leaf-2:Ethernet4", "oob-1:Ethernet3", "leaf-1",
		} {
			holders, err := env.Collector.API().Who(t.Context(), fabricapi.Query{Name: name, At: at})
			require.NoError(t, err)
			require.True(t, holders.Known, "%s: %+v", name, holders.Moment)
			answers = append(answers, answer{Name: name, At: at, Holdings: lab.Holdings(holders)})
		}
	}
	env.StopCollector()
	return answers
}

// addFabric gives gpu-1 and gpu-2 a port with two VFs, gpu-3 a bond over two leaves, gpu-4 a plain port, and each a management port.
func addFabric(t *testing.T, env *labtest.Env) {
	t.Helper()
	for n := 1; n <= 4; n++ {
		node, port := fmt.Sprint("gpu-", n), fmt.Sprint("Ethernet", n)
		rail := func(i int, leaf string) lab.NIC {
			return lab.NIC{
				Name: fmt.Sprint("rail", i), MAC: labtest.MAC(n<<8 | i<<4), PCIAddress: fmt.Sprintf("0000:1%d:00.0", i),
				RDMADevice: fmt.Sprint("mlx5_", i), LLDP: lab.Heard(leaf, port),
			}
		}
		nics := []lab.NIC{rail(0, "leaf-1")}
		switch n {
		case 3:
			nics = append(nics, rail(1, "leaf-2"))
			nics[0].Bond, nics[1].Bond = "bond0", "bond0"
		case 4:
			nics[0] = rail(0, "leaf-2")
		default:
			nics[0].VFs = []lab.NIC{
				{Name: "rail0v0", MAC: labtest.MAC(n<<8 | 1), PCIAddress: "0000:10:00.1"},
				{Name: "rail0v1", MAC: labtest.MAC(n<<8 | 2), PCIAddress: "0000:10:00.2"},
			}
		}
		nics = append(nics, lab.NIC{
			Name: "mgmt0", MAC: labtest.MAC(n<<8 | 0xff), IP: fmt.Sprint("192.0.2.", n), PCIAddress: "0000:01:00.0", LLDP: lab.Heard("oob-1", port),
		})
		require.NoError(t, env.Cluster.CreateNode(t.Context(), node))
		env.SetNodeState(lab.NodeInterfaceState, node, nics...)
	}
	env.WaitFor(func() error {
		if nodes := env.CloudVision.Nodes(); len(nodes) < 4 {
			return fmt.Errorf("CloudVision has only %v", nodes)
		}
		return nil
	})
}

func startHostNetworkJob(env *labtest.Env, node string) {
	job := lab.NewJob("host", 1)
	job.Spec.Template.Spec.HostNetwork = true
	job.Spec.Template.Spec.Containers[0].Resources.Limits = corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("8")}
	job = env.CreateJob(job)
	env.Run(env.NewPods(job, 1)[0], node)
	env.WaitForJob(labtest.ID(job), labtest.Running().OnNodes(node))
}

func allocateToTenant(t *testing.T, env *labtest.Env, otlp lab.Port, node string) {
	t.Helper()
	body := fmt.Sprintf(`{"resourceLogs": [{"scopeLogs": [{"logRecords": [{"eventName": "fabric.job.started", "attributes": [
		{"key": "fabric.job.id", "value": {"stringValue": "acme-0042"}},
		{"key": "fabric.job.name", "value": {"stringValue": "acme"}},
		{"key": "fabric.job.type", "value": {"stringValue": "tenant"}},
		{"key": "fabric.job.state", "value": {"stringValue": "running"}},
		{"key": "fabric.job.start_time", "value": {"stringValue": %q}},
		{"key": "fabric.job.nodes", "value": {"arrayValue": {"values": [{"stringValue": %q}]}}}
	]}]}]}]}`, time.Now().UTC().Format(time.RFC3339), node)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+otlp.Address()+"/v1/logs", strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)
	env.WaitForJob("acme-0042", labtest.Running().OnNodes(node))
}
