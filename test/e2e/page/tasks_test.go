//go:build browser

package page_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

// TestAnIncident follows an NCCL error to a job, whose cable is then moved.
func TestAnIncident(t *testing.T) {
	t.Parallel()
	f := startFabric(t, 2, 1)
	job := f.CreatePlayedJob(lab.NewJob("llama", 2))
	f.addPod(job, 2, vfMACs(2, rails)...)
	pod, kubelet := f.AddPod(job, "llama-1"), f.Cluster.Kubelet()
	require.NoError(t, errors.Join(kubelet.Bind(t.Context(), pod, nodeName(1)),
		kubelet.Attach(t.Context(), pod, fmt.Sprintf(`[{"name": "ml/a", "interface": "net1", "mac": %q, "ips": ["198.51.100.7"]}]`, vfMAC(1, 0))), kubelet.Start(t.Context(), pod)))
	f.waitForNICs(job, rails+1)
	llama := f.Namespace + "/llama"

	b := openPage(t, f.Collector.APIURL())
	for _, clue := range []string{"::ffff:198.51.100.7", "llama-1", "gpu-001/mlx5_0"} {
		require.Equal(t, http.StatusOK, b.search(clue, ""), clue)
		assert.Equal(t, []string{llama}, b.texts(holders), clue)
	}
	assert.Equal(t, "gpu-001/rail0 is cabled to leaf-1.dc1:Ethernet1/1. Its link is up.", b.text("#cable"))
	heldSince := b.text("#holders .time")

	time.Sleep(2 * time.Second)
	moved := railsOf(1, 1)
	moved[0].LLDP = lab.Heard("leaf-1.dc1", "Ethernet5/1")
	require.NoError(t, f.setNICs(1, moved))
	f.WaitFor(func() error {
		_, err := f.api.Who(t.Context(), fabricapi.Query{Name: "leaf-1:Et5/1"})
		return err
	})
	b.search("gpu-001/mlx5_0", "")
	assert.Equal(t, heldSince, b.text("#holders .time"), "the job has had the NIC all along")
	b.checkLayout("recabled")
	b.search("leaf-1:Et1/1", "")
	b.click("#cable", "leaf-1.dc1:Ethernet5/1")
	assert.Equal(t, []string{llama}, b.texts(holders))

	b.search(llama, "")
	assert.Equal(t, "recabled gpu-001/rail0 from leaf-1.dc1:Ethernet1/1 to leaf-1.dc1:Ethernet5/1", b.texts("#timeline td:last-child")[0])
	shown := b.texts("#timeline td.time")[0]
	// The job is on leaf-10 too.
	for _, filter := range []string{"leaf-1:Et5/1", "leaf-1"} {
		b.enter("filter", filter)
		assert.Equal(t, []string{"gpu-001"}, b.texts("#nics tbody td:first-child"), filter)
	}

	b.search("gpu-001/rail0", shown)
	assert.Contains(t, b.text("#cable"), "is cabled to leaf-1.dc1:Ethernet5/1", "a time that is shown has its change made")
	inUTC, err := url.Parse(b.url())
	require.NoError(t, err)
	b.enter("tz", "asia/tokyo")
	assert.Contains(t, b.url(), "at="+inUTC.Query().Get("at")+"&tz=Asia/Tokyo")
	assert.Contains(t, b.text("#moment"), "JST")

	assert.Equal(t, http.StatusNotFound, b.open(f.Collector.APIURL()+"/jobs/llama"))
	b.checkLayout("unknown-path")
	b.search(llama, "")
	assert.Equal(t, llama, b.text("h1"))
}

func TestAJobOpensWithItsVerdict(t *testing.T) {
	t.Parallel()
	f := startFabric(t, 3, 3)
	job := f.CreatePlayedJob(lab.NewJob("llama", 3))
	for node := 1; node <= 3; node++ {
		f.addPod(job, node, vfMACs(node, 4)...)
	}
	f.waitForNICs(job, 12)
	b := openPage(t, f.Collector.APIURL())
	b.search("llama", "")
	assert.Regexp(t, "^Not known", b.text("#diagnosis .verdict"))

	time.Sleep(5 * time.Second)
	require.NoError(t, f.Cluster.SetPortHealth(t.Context(), f.Namespace, nodeName(3), lab.FlapReport("rail1", "rail0", "rail2", "rail3")))
	f.WaitForAnswer(f.Collector, []string{"diagnose", "llama"}, labtest.Answer{Patterns: []string{"1 suspect"}, Secret: f.CloudVision.Token})
	b.search("llama", "")
	assert.Equal(t, "1 suspect among its 12 ports.", b.text("#diagnosis .verdict"))
	assert.Equal(t, []string{"leaf-2.dc1:Ethernet3/1 to gpu-003/rail1v0, in trouble"}, call[[]string](b, `() => [...document.querySelectorAll('.port.bad title')].map(e => e.textContent)`))
	assert.Len(t, call[[]string](b, `() => [...document.querySelectorAll('#timeline .episodes .fault')].map(e => e.textContent)`), 1)
	b.checkLayout("diagnosis")
	b.click("#diagnosis", "gpu-003/rail1 on leaf-2.dc1:Ethernet3/1")
	assert.Contains(t, b.text("#episodes tbody tr"), "fault The link went down 3 times")
	b.checkLayout("episodes")
}

func TestAChangeWindow(t *testing.T) {
	t.Parallel()
	f := startFabric(t, 3, 3)
	// The names differ only at their ends.
	const long = "a-very-long-name-of-a-training-job-that-differs-at-its-end-"
	for node, team := range []string{"speech", "search"} {
		job := lab.NewJob(fmt.Sprint(long, node), 1)
		job.Labels = map[string]string{"team": team, "kueue.x-k8s.io/queue-name": "research"}
		job = f.CreatePlayedJob(job)
		f.addPod(job, node+1, vfMACs(node+1, 4)...)
		f.waitForNICs(job, 4)
	}
	b := openPage(t, f.Collector.APIURL())
	assert.Empty(t, call[[]string](b, `() => [...document.querySelectorAll('td.name')].filter(e => e.scrollWidth > e.clientWidth).map(e => e.innerText)`), "cut off")

	b.click("header", "Impact")
	assert.Equal(t, http.StatusNotFound, b.submit("textarea", "leaf-1, leaf-77", "Show"))
	assert.Contains(t, b.text("#problem"), "leaf-77")
	b.submit("textarea", "leaf-1, leaf-2\ngpu-002", "Show")
	assert.Equal(t, []string{
		f.Namespace + "/" + long + "1 4 of 4 1 of 1 running research team=search", f.Namespace + "/" + long + "0 2 of 4 1 of 1 running research team=speech",
	}, b.texts("#jobs tbody tr"))
	b.checkLayout("impact")

	b.search("gpu-003", "")
	b.click("main", "Impact of a change")
	assert.Equal(t, "None", b.text("#jobs .verdict"))
}

func TestABringUp(t *testing.T) {
	t.Parallel()
	f := startFabric(t, 3, 3)
	f.addJob(f.Namespace, "burn-in", 1, vfMAC(1, 0))
	nics := railsOf(2, 3)
	nics[0].Link, nics[0].LLDP = "down", &interfacestate.LLDP{State: interfacestate.Silent}
	nics[1].Link, nics[1].LLDP.State = "down", interfacestate.Stale
	require.NoError(t, f.setNICs(2, nics))
	f.WaitForAnswer(f.Collector, []string{"ports", "--problems"}, labtest.Answer{Patterns: []string{"stale"}, Secret: f.CloudVision.Token})

	b := openPage(t, f.Collector.APIURL())
	b.click("header", "Ports")
	assert.Len(t, b.texts("#ports tbody tr"), 3*rails)
	assert.Equal(t, "gpu-001 rail0 mlx5_0 up leaf-1.dc1:Ethernet1/1 – "+f.Namespace+"/burn-in", b.texts("#ports tbody tr")[0])
	b.checkLayout("ports")
	b.click("#ports", "Problems")
	assert.Equal(t, []string{"gpu-002 rail1 stale mlx5_1 down leaf-2.dc1:Ethernet2/1 – –"}, b.texts("#ports tbody tr"))

	plan := filepath.Join(t.TempDir(), "hall 2.csv")
	require.NoError(t, os.WriteFile(plan, []byte("Node;NIC;Switch;Port\ngpu-001;mlx5_0;leaf-1;Et1/1\ngpu-002;rail0;leaf-1;Et2/1\ngpu-003;rail0;leaf-2;Et9/1\n<b>;rail0;leaf-1;Et4/1\n"), 0o600))
	run(b, chromedp.SetUploadFiles("#upload input", []string{plan}))
	require.Equal(t, http.StatusOK, b.click("#upload", "Compare"))
	assert.Equal(t, []string{"never heard", "stale", "miscabled"}, b.texts("#ports .state"))
	assert.Equal(t, "hall 2.csv line 5 <b> rail0 leaf-1:Et4/1 unknown no node of that name has an inventory", b.text("#plan-errors tbody tr"))
	b.checkLayout("plan")
}

func TestAJobIsSubmittedAgain(t *testing.T) {
	t.Parallel()
	f := startFabric(t, 1, 1, "namesakes")
	first := f.CreatePlayedJob(lab.NewJob("llama", 1))
	pod := f.addPod(first, 1, vfMAC(1, 0))
	f.waitForNICs(first, 1)
	b := openPage(t, f.Collector.APIURL())
	b.open(f.Collector.APIURL() + "/job?name=llama")
	b.click("#moment", pinnedMoment)
	pinned := b.url()
	f.WaitForJob(labtest.ID(first), labtest.Running(vfMAC(1, 0)))
	f.Delete(first, "Background")
	f.DeletePod(pod)
	f.WaitForJob(labtest.ID(first), labtest.Cancelled(vfMAC(1, 0)))

	second := f.CreatePlayedJob(lab.NewJob("llama", 1))
	pod = f.AddPod(second, "again")
	f.FailToSchedule(pod, "0/1 nodes are available")
	f.WaitFor(func() error {
		if b.open(f.Collector.APIURL()); len(b.texts("#blocked li")) == 0 {
			return errors.New("the front page has no blocked job")
		}
		return nil
	})
	assert.Regexp(t, "^blocked "+f.Namespace+"/llama .*0/1 nodes are available", b.text("#blocked li"))
	b.checkLayout("blocked")
	b.click("#blocked", "llama")
	assert.Regexp(t, "^The run below is an earlier one. A new job of this name cannot start. .*0/1 nodes", b.text(".notice.waiting"))
	b.checkLayout("resubmitted")

	time.Sleep(time.Second)
	f.Run(pod, nodeName(1), vfMAC(1, 0))
	f.waitForNICs(second, 1)
	f.addJob("namesakes", "llama", 1, vfMAC(1, 1))
	assert.Equal(t, http.StatusOK, b.open(pinned), "the link outlasts a namesake")
	b.click("#moment", "Go to now")
	b.enter("tz", "CET")
	assert.Equal(t, labtest.ID(first), b.text(".facts .id"), "the form stays with the run")
}
