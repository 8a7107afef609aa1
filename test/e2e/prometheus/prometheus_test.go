//go:build prometheus

package prometheus_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

// The VFs of gpu-1. The docs' queries name the first MAC, and the job llama.
const (
	passedMAC, passedPCI = "02:00:00:00:00:0a", "0000:3b:00.2"
	otherMAC, otherPCI   = "02:00:00:00:00:0b", "0000:3b:00.3"
	pfPCI                = "0000:3b:00.0"
)

// The base rates of the NICs.
const (
	passedBase = 10
	otherBase  = 3
	hostBase   = 7
)

type scene struct {
	*labtest.Env
	*server
	t        *testing.T
	checkout lab.Checkout
}

func TestANICPassesFromOneJobToAnother(t *testing.T) {
	s := newScene(t)

	// llama has two VFs, one of them known only by its MAC. bert is on the host network of a node with the same PCI addresses.
	llama := s.addPod("llama")
	s.runOnVFs(llama, `{"name": "rail", "interface": "net2", "mac": "`+otherMAC+`"}`)
	s.setGPU1(lab.NIC{PCIAddress: passedPCI}, lab.NIC{PCIAddress: otherPCI})
	s.Run(s.addPod("bert", onHostNetwork), "gpu-2")
	before := s.await(
		byJob{"llama": 1},
		byJob{"llama": passedBase + otherBase, "bert": hostBase},
		byJob{"llama": 70, "bert": 30},
	)
	s.checkEveryRuleGivesSeries(before)
	assert.ElementsMatch(t, []string{"gpu-1", "gpu-2"}, s.answers(`group by (instance) (sriov_vf_rx_bytes)`, before, "instance"), "both forms of the SR-IOV exporter")
	assert.Equal(t, byJob{"llama": 2, "bert": 2}, s.values(`fabric_job_info{fabric_job_label_team="vision"}`, "fabric_job_name", before), "one for each collector")
	s.checkDocs(before)
	s.checkDashboard(before, "llama", map[string]float64{passedMAC: 1, otherMAC: 1})

	// Two jobs have the NIC at once, as when it is shared or its last pod is on a lost node.
	s.runOnVFs(s.addPod("mistral"))
	s.await(
		byJob{"llama": 1, "mistral": 1},
		byJob{"llama": passedBase + otherBase, "mistral": passedBase, "bert": hostBase},
		byJob{"llama": 70, "mistral": 50, "bert": 30},
	)

	// Without the no-recorded-value flag llama would stay for five minutes, which is longer than the lab waits.
	s.Succeed(llama)
	after := s.await(
		byJob{"mistral": 1},
		byJob{"mistral": passedBase, "bert": hostBase},
		byJob{"mistral": 50, "bert": 30},
	)
	s.checkDashboard(after, "mistral", map[string]float64{passedMAC: 1})
	for at, want := range map[time.Time]string{before: "llama", after: "mistral"} {
		then := strings.Replace(docQueries(s.t, "docs/prometheus.md", s.Namespace)[1], docsTime, fmt.Sprint(at.Unix()), 1)
		assert.Equal(t, byJob{want: 1}, s.values(then, "fabric_job_name", time.Now()), then)
	}
	s.checkRulesAreHealthy()
	s.checkARefusalBeforeTheFirstScrapeIsNoticed()
	s.checkOneSetOfWatches()
	s.checkACollectorThatSeesNothingIsNoticed()
	s.checkAnAbsentCollectorIsNoticed()
}

func newScene(t *testing.T) *scene {
	t.Helper()
	s := &scene{Env: suite.Prepare(t), t: t, checkout: suite.Checkout(t)}
	s.setGPU1(lab.NIC{Name: "rail0v0", MAC: passedMAC, PCIAddress: passedPCI}, lab.NIC{Name: "rail0v1", MAC: otherMAC, PCIAddress: otherPCI, RDMADevice: "mlx5_3"})
	s.SetNodeState(lab.NodeInterfaceState, "gpu-2", lab.NIC{
		Name: "rail0", MAC: labtest.MAC(2), PCIAddress: pfPCI, RDMADevice: "mlx5_0", VFs: []lab.NIC{{Name: "rail0v0", MAC: labtest.MAC(3), PCIAddress: passedPCI}},
	})
	s.Apply(`{apiVersion: v1, kind: Node, metadata: {name: gpu-1, annotations: {fabric-jobs/cabling: "rail0=leaf-7:Ethernet12/2"}}}`)
	s.CloudVision.SetKeyFault("gpu-2", cvsim.Status(http.StatusBadRequest, 0))
	address := startExample(t, s.Env)
	// The collector must have seen the VFs while they were free.
	s.WaitFor(func() error {
		metrics, err := lab.Scrape(t.Context(), "http://"+address+"/metrics")
		if err == nil && metrics.Sum("fabric_node_port_info", "k8s_node_name", "gpu-1") == 0 {
			return errors.New("the node's port is not served")
		}
		return err
	})

	s.WaitForMetric(1, "otelcol_exporter_cloudvision_calls", "result", "refused")

	viaServiceMonitor := serve(t, "dcgm-exporter", "gpu-2", func(w io.Writer) { writeGPU(w, 0, s.Namespace, "bert-0", 30) })
	viaServiceMonitor.Labels["namespace"], viaServiceMonitor.Labels["pod"] = "gpu-operator", "dcgm-exporter-x7k2p"
	// Prometheus sees the same map twice, as it does when the collector's pod is replaced.
	s.server = startPrometheus(t, s.checkout, []target{
		collectorPod(t, s.Env, "old", address), collectorPod(t, s.Env, "new", address),
		serveBehindProxy(t, "gpu-1", func(w io.Writer) {
			writeVF(w, 0, passedPCI, passedBase)
			writeVF(w, 1, otherPCI, otherBase)
		}),
		serve(t, "node-exporter", "gpu-1", func(w io.Writer) {
			writeNetdev(w, "rail0", 100)
			writeEthtool(w, "rail0", 100)
			writeRDMA(w, "mlx5_2", passedBase)
			writeRDMA(w, "mlx5_3", otherBase)
		}),
		serve(t, "dcgm-exporter", "gpu-1", func(w io.Writer) {
			writeGPU(w, 0, s.Namespace, "llama-0", 60)
			writeGPU(w, 1, s.Namespace, "llama-0", 80)
			writeGPU(w, 2, s.Namespace, "mistral-0", 50)
			writeGPU(w, 3, "", "", 0)
		}),
		serveWithoutPort(t, "gpu-2", func(w io.Writer) { writeVF(w, 0, passedPCI, 200) }),
		serve(t, "node-exporter", "gpu-2", func(w io.Writer) {
			writeNetdev(w, "rail0", hostBase)
			writeNetdev(w, "lo", 300)
			writeRDMA(w, "mlx5_0", hostBase)
		}),
		viaServiceMonitor,
	}, switchExporter(t, "gnmic", func(w io.Writer) { writeGNMIC(w, "leaf-7:6030", "Ethernet12/1", 1) }),
		switchExporter(t, "leaf-8", func(w io.Writer) { writeSNMP(w, "Ethernet1", 1) }))
	return s
}

func (s *scene) setGPU1(vfs ...lab.NIC) {
	s.SetNodeState(lab.NodeInterfaceState, "gpu-1", lab.NIC{Name: "rail0", MAC: labtest.MAC(1), PCIAddress: pfPCI, VFs: vfs, LLDP: lab.Heard("leaf-7", "Ethernet12/1")})
}

// addPod makes a job and its one pod.
func (s *scene) addPod(name string, changes ...func(*corev1.Pod)) *corev1.Pod {
	job := lab.NewJob(name, 1)
	job.Labels = map[string]string{"team": "vision"}
	return s.AddPod(s.CreatePlayedJob(job), name+"-0", changes...)
}

// runOnVFs runs a pod on gpu-1 with the VF that is passed on, and any more attachments.
func (s *scene) runOnVFs(pod *corev1.Pod, more ...string) {
	passed := fmt.Sprintf(`{"name": "rail", "interface": "net1", "mac": %q, "device-info": {"pci": {"pci-address": %q, "rdma-device": "mlx5_2"}}}`, passedMAC, passedPCI)
	ctx, kubelet := s.t.Context(), s.Cluster.Kubelet()
	require.NoError(s.t, kubelet.Bind(ctx, pod, "gpu-1"))
	require.NoError(s.t, kubelet.Attach(ctx, pod, "["+strings.Join(append(more, passed), ",")+"]"))
	require.NoError(s.t, kubelet.Start(ctx, pod))
}

type byJob = map[string]float64

// await waits for a moment at which the passed NIC has these holders, and jobs have these base rates and this GPU use.
func (s *scene) await(holders, bases, gpuUse byJob) (at time.Time) {
	s.t.Helper()
	want := map[string]byJob{
		`group by (fabric_job_name) (fabric_job_nic_info{fabric_nic_mac="` + passedMAC + `"})`: holders,
		"fabric_job:gpu_utilization:avg": gpuUse,
	}
	for name, multiple := range map[string]int{
		"receive_bytes": receiveBytes, "transmit_bytes": transmitBytes, "receive_drops": receiveDrops, "transmit_drops": transmitDrops,
		"rdma_receive_bytes": rdmaReceiveBytes, "rdma_transmit_bytes": rdmaTransmitBytes,
	} {
		want[fmt.Sprintf("fabric_job:%s:rate2m / %d", name, multiple)] = bases
	}
	s.WaitFor(func() (err error) {
		time.Sleep(250 * time.Millisecond)
		// What is still being scraped cannot change the answers for a moment this long ago.
		at = time.Now().Add(-3 * time.Second)
		for expr, values := range want {
			if diff := cmp.Diff(values, s.values(expr, "fabric_job_name", at), cmpopts.EquateApprox(0.02, 0)); diff != "" {
				err = errors.Join(err, fmt.Errorf("%s (-want +got):\n%s", expr, diff))
			}
		}
		// The queries of the docs and the dashboard count both copies of the map.
		if up := s.values(`sum(up) == bool count(up) and sum(up{job="fabric-jobs"}) == 2 and count(up{job=~"sriov.*"}) == 2`, "", at); up[""] != 1 {
			err = errors.Join(err, fmt.Errorf("targets: %v", s.query("up", at)))
		}
		return err
	})
	return at
}

func (s *scene) checkEveryRuleGivesSeries(at time.Time) {
	for _, rule := range s.rules()["rules.yaml"] {
		// An alert records no series of its name, and no port has a fault here.
		if rule.Name != "FabricPortFault" {
			assert.NotEmpty(s.t, s.query(rule.Name, at), rule.Name)
		}
	}
}

func (s *scene) checkRulesAreHealthy() {
	rules := s.rules()
	for _, file := range []string{"rules.yaml", "alerts.yaml"} {
		assert.NotEmpty(s.t, rules[file], file)
		for _, rule := range rules[file] {
			assert.Equal(s.t, "ok", rule.Health, rule)
		}
	}
	// Health is that of the last evaluation alone.
	metrics, err := lab.Scrape(s.t.Context(), s.url+"/metrics")
	require.NoError(s.t, err)
	assert.Positive(s.t, metrics.Sum("prometheus_rule_evaluations_total"))
	assert.Zero(s.t, metrics.Sum("prometheus_rule_evaluation_failures_total"))
}

func (s *scene) checkARefusalBeforeTheFirstScrapeIsNoticed() {
	assert.NotEmpty(s.t, s.query(`ALERTS{alertname="CloudVisionRefusedRecords", alertstate="firing"}`, time.Now()))
}

func (s *scene) checkACollectorThatSeesNothingIsNoticed() {
	s.awaitPending("CloudVisionReportingNothing", false)
	s.StopCollector()
	s.StartCollector("receivers::node_state::source: sriov_operator", "receivers::k8s_job::namespaces: [misspelt]")
	s.awaitPending("CloudVisionReportingNothing", true)
}

func (s *scene) checkAnAbsentCollectorIsNoticed() {
	s.awaitPending("CloudVisionCollectorAbsent", false)
	s.StopCollector()
	s.awaitPending("CloudVisionCollectorAbsent", true)
}

func (s *scene) awaitPending(alert string, want bool) {
	s.WaitFor(func() error {
		if pending := len(s.query(`ALERTS{alertname="`+alert+`", alertstate="pending"}`, time.Now())) > 0; pending != want {
			return fmt.Errorf("%s: pending is %t", alert, pending)
		}
		return nil
	})
}

func (s *scene) checkOneSetOfWatches() {
	text, err := s.Cluster.Client.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(s.t.Context())
	require.NoError(s.t, err)
	// The control plane's own watches are of all namespaces.
	for _, resource := range []string{"pods", "jobs", "nodeinterfacestates"} {
		assert.Regexp(s.t, `(?m)^apiserver_longrunning_requests\{.*resource="`+resource+`",scope="namespace".*verb="WATCH".*\} 1$`, string(text))
	}
}

func (s *scene) checkDocs(at time.Time) {
	queries := docQueries(s.t, "docs/prometheus.md", s.Namespace)
	assert.Equal(s.t, map[string]float64{passedMAC: 2, otherMAC: 2}, s.values(queries[0], "fabric_nic_mac", at))
	for _, query := range queries {
		assert.NotEmpty(s.t, s.query(strings.Replace(query, docsTime, fmt.Sprint(at.Unix()), 1), at), query)
	}
}

// checkDashboard runs every query with the job chosen, which is also the one job on gpu-1.
func (s *scene) checkDashboard(at time.Time, job string, macs map[string]float64) {
	var dashboard struct {
		Templating struct {
			List []struct{ Name, Type, Query string }
		}
		Annotations *struct{ List []any }
		Panels      []struct {
			Title, Type string
			Collapsed   *bool
			Panels      []any
			Targets     []struct{ Expr string }
		}
	}
	require.NoError(s.t, json.Unmarshal(read(s.t, s.checkout.Path("examples/prometheus/dashboard.json")), &dashboard))
	chosen := map[string]string{"namespace": s.Namespace, "job": job, "mac": strings.ToUpper(passedMAC), "node": "gpu-1", "port": "rail0",
		"switch": "leaf-7", "switch_port": "Ethernet12/1"}
	expand := func(query string) string { return os.Expand(query, func(name string) string { return chosen[name] }) }

	labelValues := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			arguments := labelValues.FindStringSubmatch(expand(variable.Query))
			require.NotNil(s.t, arguments, variable.Query)
			assert.Contains(s.t, s.values(arguments[1], arguments[2], at), chosen[variable.Name])
		}
	}
	firstQuery := map[string]string{}
	assert.NotNil(s.t, dashboard.Annotations, "Grafana's schema requires it")
	for _, panel := range dashboard.Panels {
		assert.Equal(s.t, panel.Type == "row", panel.Collapsed != nil && panel.Panels != nil, "Grafana's schema requires both of a row: %s", panel.Title)
		for i, target := range panel.Targets {
			assert.NotEmpty(s.t, s.query(expand(target.Expr), at), "%s: %s", panel.Title, target.Expr)
			if i == 0 {
				firstQuery[panel.Title] = expand(target.Expr)
			}
		}
	}
	assert.Equal(s.t, macs, s.values(firstQuery["NICs"], "fabric_nic_mac", at))
	assert.Equal(s.t, byJob{job: 1}, s.values(firstQuery["Jobs on the switch port"], "fabric_job_name", at))
	assert.Equal(s.t, byJob{job: 1}, s.values(firstQuery["Jobs on the MAC"], "fabric_job_name", at))
	assert.Equal(s.t, byJob{job: 1}, s.values(firstQuery["Jobs on the node's port"], "fabric_job_name", at))
}
