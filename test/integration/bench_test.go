package integration

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/extension/extensionmiddleware"
	"go.opentelemetry.io/collector/processor/processortest"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor"
	"github.com/fabricjobs/otelcol-cloudvision/test/filehost"
)

// BenchmarkProcessorStep is one new job of 16 pods: decoding, the rules, the write, and the event.
func BenchmarkProcessorStep(b *testing.B) {
	factory := lifecycleprocessor.NewFactory()
	config := factory.CreateDefaultConfig().(*lifecycleprocessor.Config)
	config.Storage = testhost.DiskID()
	processor, err := factory.CreateLogs(b.Context(), processortest.NewNopSettings(factory.Type()), config, consumertest.NewNop())
	require.NoError(b, err)
	require.NoError(b, processor.Start(b.Context(), filehost.New(b)))
	origin := record.Origin{Receiver: "k8s_job", Session: "first"}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		uid := fmt.Sprint("job-", i)
		job := &record.JobSnapshot{
			Key: uid, GroupBy: "top_owner", Status: record.Status{ExpectedPods: 16},
			Workload: record.Workload{UID: uid, Name: uid, Namespace: "ml", Kind: record.Kind{Group: "batch", Name: "Job"}},
		}
		for n := range 16 {
			node := fmt.Sprintf("%c-%d", 'a'+n, i)
			job.Pods = append(job.Pods, record.Pod{
				UID: "pod-on-" + node, Name: node, Node: node, Phase: record.PodRunning,
				Start: time.Date(1999, 1, 1, 0, 0, 0, 0, time.UTC), MACs: mac.Set{{2, node[0]}},
			})
		}
		batch := record.NewBatch("test")
		require.NoError(b, batch.AddObservation(record.Observation{Origin: origin.Next(), Job: job}, time.Now()))
		require.NoError(b, processor.ConsumeLogs(b.Context(), batch.Logs()))
	}
	require.NoError(b, processor.Shutdown(b.Context()))
}

// BenchmarkExporterColdStart takes in the largest cluster while CloudVision hangs, and reports the heap that it keeps.
func BenchmarkExporterColdStart(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / (1 << 20)
	}
	events, factory := largestCluster(), cloudvisionexporter.NewFactory()
	config := factory.CreateDefaultConfig()
	require.NoError(b, confmap.NewFromStringMap(map[string]any{
		"endpoint": "cloudvision.invalid", "token": "secret", "location": "west", "storage": testhost.DiskID().String(),
		"middlewares": []any{map[string]any{"id": "simulator"}},
	}).Unmarshal(config))
	for b.Loop() {
		sim, host := cvsim.New(cvsim.Options{Token: "secret"}), filehost.New(b)
		sim.SetFault(cvsim.Hang())
		host.Extensions[component.MustNewID("simulator")] = toSimulator{sim: sim}
		exporter, err := factory.CreateLogs(b.Context(), exportertest.NewNopSettings(factory.Type()), config)
		require.NoError(b, err)
		require.NoError(b, exporter.Start(b.Context(), host))
		before := heap()
		for chunk := range slices.Chunk(events, 32) {
			batch := record.NewBatch("test")
			for _, event := range chunk {
				batch.AddEvent(event)
			}
			require.NoError(b, exporter.ConsumeLogs(b.Context(), batch.Logs()))
		}
		b.ReportMetric(heap()-before, "MiB-kept")
		now, cancel := context.WithCancel(b.Context())
		cancel()
		require.NoError(b, exporter.Shutdown(now))
		require.Empty(b, sim.Violations())
	}
}

// largestCluster gives the events of 10,000 jobs of 128 NICs, and of 5,000 nodes of 72.
func largestCluster() (events []record.Event) {
	start := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	macs := make(mac.Set, 128)
	for i := range macs {
		macs[i] = mac.Addr{2, 0, 0, 0, 0, byte(i)}
	}
	for i := range 10_000 {
		events = append(events, record.Event{Name: record.JobUpdated, Time: start.Add(time.Second), Job: &record.Job{
			ID: fmt.Sprintf("%036d", i), Workload: record.Workload{Name: "train", Namespace: "ml"},
			State: record.Running, Start: start, Nodes: []string{"gpu-1", "gpu-2"}, MACs: macs,
		}})
	}
	interfaces := make([]record.Interface, 72)
	for i := range interfaces {
		interfaces[i] = record.Interface{Name: fmt.Sprint("eth", i), MAC: macs[i]}
	}
	interfaces[0].IPs = []netip.Addr{netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("2001:db8::1")}
	for i := range 5_000 {
		node := &record.Node{Name: fmt.Sprint("gpu-", i), Interfaces: interfaces}
		events = append(events, record.Event{Name: record.NodeUpdated, Time: start.Add(time.Second), Node: node})
	}
	return events
}

// toSimulator is a middleware that hands every request to the simulator, with no network between.
type toSimulator struct {
	component.StartFunc
	component.ShutdownFunc
	sim *cvsim.Server
}

func (m toSimulator) GetHTTPRoundTripper(context.Context) (extensionmiddleware.WrapHTTPRoundTripperFunc, error) {
	return func(context.Context, http.RoundTripper) (http.RoundTripper, error) { return m.sim.RoundTripper(), nil }, nil
}
