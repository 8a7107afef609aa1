package incidents

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth/monitor"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/simnic"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/pipeline"
)

// cluster is a collector, and nodes that each run an agent. It is made in a bubble.
type cluster struct {
	*pipeline.Pipeline
	t     *testing.T
	nodes []*node
}

type node struct {
	*simnic.Node
	cluster *cluster
	name    string
	ports   []*port
	// stopAgent returns once the agent has.
	stopAgent func()

	mu     sync.Mutex
	report *porthealth.Report
	// dead drops the agent's writes.
	dead bool
	// behind is how much later the API server dates the agent's writes.
	behind time.Duration
}

type port struct {
	*simnic.NIC
	node *node
	// vf is the PCI address of its VF, and podMAC the MAC that a pod gives that.
	vf, podMAC, leaf string
}

func (p *port) String() string { return p.node.name + "/" + p.Name }

func newCluster(t *testing.T) *cluster {
	config, err := pipeline.ParseConfig("{}")
	require.NoError(t, err)
	c := &cluster{t: t, Pipeline: &pipeline.Pipeline{
		Config: config, APIServer: apisim.New(jobKind(), lab.NodeInterfaceState.GroupVersionKind(), lab.PortHealthKind()),
		CloudVision: cvsim.New(cvsim.Options{Token: pipeline.Token}).RoundTripper(), Storage: testhost.New().Disk, HistoryDirectory: t.TempDir(),
	}}
	t.Cleanup(func() {
		for _, n := range c.nodes {
			n.stopAgent()
		}
		assert.NoError(t, c.Stop(context.Background()))
	})
	return c
}

func (c *cluster) start() { require.NoError(c.t, c.Start(c.t.Context())) }

func (c *cluster) stop() { require.NoError(c.t, c.Stop(c.t.Context())) }

func (c *cluster) put(object apisim.Object) {
	object.SetUID(types.UID(object.GetName()))
	assert.NoError(c.t, c.APIServer.Put(object))
}

// addNodes adds a unit of nodes, with a leaf for each rail.
func (c *cluster) addNodes(unit string, count, rails int, driver simnic.Driver) (nodes []*node) {
	for i := range count {
		n := &node{Node: simnic.NewNode(), cluster: c, name: fmt.Sprint(unit, "-", i+1)}
		var nics []lab.NIC
		for rail := range rails {
			mac := func(function int) string { return fmt.Sprintf("02:00:00:%02x:%02x:%02x", len(c.nodes), rail, function) }
			p := &port{n.Add(fmt.Sprint("rail", rail), driver), n, fmt.Sprintf("0000:%02x:00.1", rail), mac(2), fmt.Sprint("leaf-", unit, rail)}
			n.ports = append(n.ports, p)
			nics = append(nics, lab.NIC{
				Name: p.Name, MAC: mac(0), Link: "up", LLDP: lab.Heard(p.leaf, fmt.Sprint("Ethernet", i+1)),
				VFs: []lab.NIC{{Name: p.Name + "v0", MAC: mac(1), PCIAddress: p.vf}},
			})
		}
		state, err := lab.NewNodeState(lab.NodeInterfaceState, "fabric", n.name, nics)
		require.NoError(c.t, err)
		c.put(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.name}})
		c.put(state)
		n.startAgent()
		c.nodes, nodes = append(c.nodes, n), append(nodes, n)
		// Each agent samples at its own moments.
		time.Sleep(1370 * time.Millisecond)
	}
	return nodes
}

func (n *node) startAgent() {
	table, err := monitor.Counters(nil)
	require.NoError(n.cluster.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { monitor.New(n.Hardware(), table, "boot").Run(ctx, n.Ports, n, slog.New(slog.DiscardHandler)) })
	n.stopAgent = func() {
		cancel()
		running.Wait()
	}
}

// die ends the node without a last word.
func (n *node) die() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.dead = true
}

func (n *node) setBehind(by time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.behind = by
}

func (n *node) Read(context.Context) (*porthealth.Report, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.report, nil
}

func (n *node) Write(_ context.Context, report *porthealth.Report) (err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	var object *unstructured.Unstructured
	if object, err = lab.NewPortHealth("fabric", n.name, report); err == nil && !n.dead {
		n.report = report
		object.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: porthealth.FieldManager, Time: new(metav1.NewTime(time.Now().Add(n.behind)))}})
		n.cluster.put(object)
	}
	return err
}

// job has a pod on each of its nodes, with a VF of each port.
type job struct {
	cluster *cluster
	object  *batchv1.Job
	nodes   []*node
	ports   []*port
	// pods has those that run.
	pods map[*node]*corev1.Pod
}

func jobKind() schema.GroupVersionKind { return batchv1.SchemeGroupVersion.WithKind("Job") }

func (c *cluster) submit(name string, nodes []*node, changes ...func(*corev1.Pod)) *job {
	j := &job{cluster: c, object: lab.NewJob(name, int32(len(nodes))), nodes: nodes, pods: map[*node]*corev1.Pod{}}
	j.object.Namespace, j.object.CreationTimestamp = "ml", metav1.Now()
	c.put(j.object)
	for _, n := range nodes {
		var networks []string
		for _, p := range n.ports {
			j.ports = append(j.ports, p)
			networks = append(networks, fmt.Sprintf(`{"name": "ml/%s", "interface": "net-%[1]s", "mac": %q, "device-info": {"pci": {"pci-address": %q}}}`, p.Name, p.podMAC, p.vf))
		}
		pod := lab.NewPod(name+"-"+n.name, j.object, jobKind())
		pod.CreationTimestamp, pod.Annotations = metav1.Now(), map[string]string{"k8s.v1.cni.cncf.io/network-status": "[" + strings.Join(networks, ",") + "]"}
		pod.Spec.NodeName, pod.Status = n.name, corev1.PodStatus{Phase: corev1.PodRunning, StartTime: new(metav1.Now())}
		for _, change := range changes {
			change(pod)
		}
		j.pods[n] = pod
		c.put(pod)
	}
	return j
}

func (j *job) exit(n *node, code int32) {
	pod := j.pods[n]
	if pod.Status.Phase = corev1.PodSucceeded; code != 0 {
		pod.Status.Phase = corev1.PodFailed
	}
	ended := &corev1.ContainerStateTerminated{ExitCode: code, StartedAt: *pod.Status.StartTime, FinishedAt: metav1.Now()}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", State: corev1.ContainerState{Terminated: ended}}}
	delete(j.pods, n)
	j.cluster.put(pod)
}

// end has the pods that are left exit, but for those of dead nodes.
func (j *job) end(code int32) {
	for _, n := range j.nodes {
		if j.pods[n] != nil && !n.dead {
			j.exit(n, code)
		}
	}
	outcome := batchv1.JobComplete
	if code != 0 {
		outcome = batchv1.JobFailed
	}
	j.object.Status.Conditions = []batchv1.JobCondition{{Type: outcome, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
	j.cluster.put(j.object)
}

func (c *cluster) ask(query fabricapi.Query) *fabricapi.Diagnosis {
	c.t.Helper()
	answer, err := c.History().Diagnose(c.t.Context(), query)
	require.NoError(c.t, err)
	return answer
}

func (j *job) diagnose() fabricapi.JobDiagnosis {
	j.cluster.t.Helper()
	return j.cluster.ask(fabricapi.Query{Names: []string{j.object.Name}}).Jobs[0]
}

// words gives a diagnosis as a user reads it.
func words(d fabricapi.JobDiagnosis) string {
	clock := func(at time.Time) string { return at.UTC().Format(time.TimeOnly) }
	lines := []string{d.Headline()}
	for _, s := range d.Suspects {
		lines = append(append(lines, s.Title()), s.Evidence(d.Run, clock)...)
	}
	return strings.Join(append(lines, d.Notes(clock)...), "\n")
}
