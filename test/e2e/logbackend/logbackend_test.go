// Package logbackend_test runs examples/log-backend.yaml against a backend that has Loki's default limits.
package logbackend_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

var suite labtest.Suite

func TestMain(m *testing.M) { suite.Main(m) }

// Loki's max_structured_metadata_size and max_line_size, by the stricter reading of KB.
const (
	maxAttributes = 64_000
	maxBody       = 256_000
)

// entry is a record as the backend keeps it: as text, and without its event name.
type entry struct {
	body       string
	attributes map[string]string
}

type backend struct {
	t       *testing.T
	mu      sync.Mutex
	entries []entry
}

func (b *backend) ServeHTTP(_ http.ResponseWriter, request *http.Request) {
	logs, err := decode(request.Body)
	assert.NoError(b.t, err)
	for _, resource := range logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			for _, log := range scope.LogRecords().All() {
				b.keep(log)
			}
		}
	}
}

func decode(body io.Reader) (plog.Logs, error) {
	export := plogotlp.NewExportRequest()
	unpacked, err := gzip.NewReader(body)
	if err != nil {
		return export.Logs(), err
	}
	payload, err := io.ReadAll(unpacked)
	if err == nil {
		err = export.UnmarshalProto(payload)
	}
	return export.Logs(), err
}

func (b *backend) keep(log plog.LogRecord) {
	e, size := entry{body: log.Body().AsString(), attributes: map[string]string{}}, 0
	for key, value := range log.Attributes().All() {
		e.attributes[key] = value.AsString()
		size += len(key) + len(e.attributes[key])
	}
	assert.LessOrEqual(b.t, size, maxAttributes, "attributes of %s", log.EventName())
	assert.LessOrEqual(b.t, len(e.body), maxBody, "body of %s", log.EventName())
	b.mu.Lock()
	defer b.mu.Unlock()
	b.entries = append(b.entries, e)
}

// find gives the entries of one event name that have an attribute.
func (b *backend) find(event, key, value string) []entry {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.entries), func(e entry) bool { return e.attributes["event.name"] != event || e.attributes[key] != value })
}

// awaitEvent waits until the event is there, and a search of its parts finds every one of the words.
func (b *backend) awaitEvent(env *labtest.Env, event, key, value string, words []string) (found entry, parts []entry) {
	quoted := regexp.MustCompile(`[^"]+`)
	env.WaitFor(func() error {
		events := b.find(event, key, value)
		if len(events) == 0 {
			return fmt.Errorf("no %s of %s", event, value)
		}
		found, parts = events[0], b.find(event+".part", key, value)
		searchable := map[string]bool{}
		for _, part := range parts {
			for _, word := range quoted.FindAllString(part.body, -1) {
				searchable[word] = true
			}
		}
		if i := slices.IndexFunc(words, func(word string) bool { return !searchable[word] }); i >= 0 {
			return fmt.Errorf("none of the %d parts of %s has %s", len(parts), event, words[i])
		}
		return nil
	})
	return found, parts
}

func start(t *testing.T, overrides ...string) (*labtest.Env, *backend) {
	t.Helper()
	b := &backend{t: t}
	server := httptest.NewServer(b)
	t.Cleanup(server.Close)
	env := suite.Prepare(t)
	options := &env.Collector.Options
	options.Config, options.Env, options.NoEvents = suite.Checkout(t).Path("examples/log-backend.yaml"), []string{"OTLP_ENDPOINT=" + server.URL}, true
	env.StartCollector(overrides...)
	return env, b
}

func TestAJobOf16384NICsArrivesWithinTheLimits(t *testing.T) {
	t.Parallel()
	// Fewer pods than a real job has keep the test short. Their nodes' names are as long, in all, as 1,024 of 60 bytes.
	const pods, nicsPerPod = 256, 64
	env, backend := start(t, labtest.NoTimers, "receivers::k8s_job::nic_details: true")
	job := env.CreatePlayedJob(lab.NewJob("big", pods))
	var macs, nodes []string
	for i := range pods {
		for range nicsPerPod {
			macs = append(macs, labtest.MAC(len(macs)+1))
		}
		nodes = append(nodes, fmt.Sprintf("gpu-%03d", i)+strings.Repeat(".long-domain", 20))
		env.Run(env.AddPod(job, fmt.Sprint("big-", i)), nodes[i], macs[i*nicsPerPod:]...)
	}
	id := labtest.ID(job)

	env.WaitForJob(id, labtest.Running(macs...))
	started, parts := backend.awaitEvent(env, "fabric.job.started", "fabric.job.id", id, slices.Concat(macs, nodes))
	assert.Contains(t, started.body, "256 nodes and 16384 NICs")
	require.Len(t, parts, 2)
	uid := started.attributes["log.record.uid"]
	assert.ElementsMatch(t, []string{uid + "-1", uid + "-2"}, []string{parts[0].attributes["log.record.uid"], parts[1].attributes["log.record.uid"]})

	env.Delete(job, metav1.DeletePropagationBackground)
	env.WaitForJob(id, labtest.Cancelled(macs...))
	finished, _ := backend.awaitEvent(env, "fabric.job.finished", "fabric.job.id", id, slices.Concat(macs, nodes))
	assert.Equal(t, "cancelled", finished.attributes["fabric.job.state"])
}

func TestTheBiggestNodeArrivesWithinTheLimits(t *testing.T) {
	t.Parallel()
	env, backend := start(t)
	node, macs, nics := env.CreateNode("gpu-1"), make([]string, 4096), make([]lab.NIC, 4096)
	for i := range nics {
		macs[i] = labtest.MAC(i + 1)
		nics[i] = lab.NIC{Name: fmt.Sprint("enp59s0f0v", i), MAC: macs[i], PCIAddress: fmt.Sprintf("0000:%02x:%02x.0", i>>5, i&31), RDMADevice: fmt.Sprint("mlx5_", i), IP: "192.168.100.100"}
	}
	env.SetNodeState(lab.NodeInterfaceState, node, nics...)
	_, parts := backend.awaitEvent(env, "fabric.node.updated", "k8s.node.name", node, macs)
	assert.Len(t, parts, 3)
}

func TestASmallJobKeepsItsListsAndIsRepeated(t *testing.T) {
	t.Parallel()
	env, backend := start(t, "processors::lifecycle::refresh_interval: 1s")
	job := env.CreatePlayedJob(lab.NewJob("small", 1))
	env.Run(env.AddPod(job, "small-0"), "gpu-1", labtest.MAC(1))

	started, _ := backend.awaitEvent(env, "fabric.job.started", "fabric.job.name", "small", nil)
	assert.Equal(t, `["`+labtest.MAC(1)+`"]`, started.attributes["fabric.job.macs"])
	_, parts := backend.awaitEvent(env, "fabric.job.updated", "fabric.job.name", "small", nil)
	assert.Empty(t, parts)
	assert.Empty(t, backend.find("fabric.job.started.part", "fabric.job.name", "small"))
}
