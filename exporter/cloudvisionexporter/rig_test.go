package cloudvisionexporter

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/extension/extensionmiddleware"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/metadatatest"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/peer"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
)

const testToken = "eyJhbGciOiJSUzI1NiJ9.c2VjcmV0LXBheWxvYWQ.c2lnbmF0dXJlLW9mLXRoZS10b2tlbg"

// failuresBeforeHold is how many keys must fail in a row before the others are held.
const failuresBeforeHold = 8

const firstDelivery = "CloudVision has taken a first record"

// settings are the YAML keys that differ from the rig's own. A nil value removes a key.
type settings = map[string]any

// rig is an exporter between a storage extension and the simulator. It is the exporter's host.
type rig struct {
	*testhost.Host
	t         testing.TB
	sim       *cvsim.Server
	factory   *factory
	exporter  exporter.Logs
	logs      *observer.ObservedLogs
	telemetry *componenttest.Telemetry
}

func newRig(tb testing.TB) *rig {
	tb.Helper()
	r := &rig{t: tb, sim: cvsim.New(cvsim.Options{Token: testToken}), Host: testhost.New()}
	r.Extensions[component.MustNewID("wire")] = wire{sim: r.sim}
	tb.Cleanup(func() {
		r.stop()
		for _, event := range r.Statuses() {
			assert.Contains(tb, []componentstatus.Status{componentstatus.StatusOK, componentstatus.StatusRecoverableError}, event.Status())
			assert.NotContains(tb, fmt.Sprint(event.Err()), testToken)
		}
		assert.Empty(tb, r.sim.Violations())
	})
	return r
}

// onFakeClock runs a test with a started rig.
func onFakeClock(t *testing.T, changes settings, test func(t *testing.T, r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		require.NoError(t, r.start(changes))
		test(t, r)
	})
}

func loadConfig(raw settings) (*Config, error) {
	config := createDefaultConfig().(*Config)
	if err := confmap.NewFromStringMap(raw).Unmarshal(config); err != nil {
		return nil, err
	}
	return config, confmap.Validate(config)
}

func (r *rig) start(changes settings) error {
	raw := settings{
		"endpoint": "cloudvision.invalid", "token": testToken, "location": "west", "storage": "disk",
		"middlewares": []any{settings{"id": "wire"}},
	}
	maps.Copy(raw, changes)
	maps.DeleteFunc(raw, func(_ string, value any) bool { return value == nil })
	config, err := loadConfig(raw)
	require.NoError(r.t, err)

	core, logs := observer.New(zap.InfoLevel)
	r.logs, r.telemetry = logs, componenttest.NewTelemetry()
	set := metadatatest.NewSettings(r.telemetry)
	set.ID, set.Logger = component.NewID(metadata.Type), zap.New(core, zap.AddStacktrace(zap.ErrorLevel))
	r.factory = NewFactory().(*factory)
	r.exporter, err = r.factory.CreateLogs(r.t.Context(), set, config)
	require.NoError(r.t, err)
	return r.exporter.Start(r.t.Context(), r)
}

func (r *rig) stop() {
	if r.exporter != nil {
		assert.NoError(r.t, r.exporter.Shutdown(context.Background()))
		assert.NoError(r.t, r.telemetry.Shutdown(context.Background()))
		r.exporter = nil
	}
}

func (r *rig) restart(changes settings) {
	r.stop()
	require.NoError(r.t, r.start(changes))
	synctest.Wait()
}

// crash stops the exporter, and lets nothing more reach the disk.
func (r *rig) crash() {
	r.Disk.Broken.Store(true)
	r.stop()
	r.Disk.Broken.Store(false)
}

// offer hands over one batch, and waits until the exporter can do no more without time passing.
func (r *rig) offer(events ...record.Event) error {
	defer synctest.Wait()
	return r.exporter.ConsumeLogs(r.t.Context(), logsOf(events...))
}

func (r *rig) send(events ...record.Event) {
	r.t.Helper()
	require.NoError(r.t, r.offer(events...))
}

// sendRepeatable sends as a lifecycle processor in the same collector does.
func (r *rig) sendRepeatable(events ...record.Event) {
	r.t.Helper()
	require.NoError(r.t, r.exporter.ConsumeLogs(peer.WithRepeatable(r.t.Context()), logsOf(events...)))
	synctest.Wait()
}

// asksForCatchUp reports whether a processor that starts now is asked for all that is open.
func (r *rig) asksForCatchUp() (asked bool) {
	r.factory.All()[0].Connect(func() { asked = true })()
	return asked
}

func (r *rig) job(id string) cvsim.Job {
	job, _ := r.sim.Job(id)
	return job
}

func (r *rig) calls() int { return r.sim.Counts().Calls }

// logged gives the lines at info level and above that hold the text, in their message or a field,
// less the two that every start logs.
func (r *rig) logged(text string) (lines []string) {
	for _, entry := range r.logs.All() {
		line := fmt.Sprint(entry.Message, " ", entry.ContextMap())
		if strings.Contains(line, text) && !strings.HasPrefix(line, "Opening the stored state") && !strings.HasPrefix(line, firstDelivery) {
			lines = append(lines, line)
		}
	}
	return lines
}

// metric gives a gauge's value, or a counter's for one reason or result.
func (r *rig) metric(name string, label ...string) float64 {
	found, err := r.telemetry.GetMetric("otelcol_exporter_cloudvision_" + name)
	require.NoError(r.t, err)
	switch data := found.Data.(type) {
	case metricdata.Gauge[float64]:
		return data.DataPoints[0].Value
	case metricdata.Gauge[int64]:
		return float64(data.DataPoints[0].Value)
	case metricdata.Sum[int64]:
		for _, point := range data.DataPoints {
			if value, _ := point.Attributes.Value(attribute.Key(label[0])); value.AsString() == label[1] {
				return float64(point.Value)
			}
		}
	}
	return 0
}

// withFile gives a test the exporter's storage file while the exporter is stopped.
func (r *rig) withFile(use func(file storage.Client)) {
	r.stop()
	r.Disk.WithFile(r.t, component.KindExporter, component.NewID(metadata.Type), use)
}

// storedKeys stops the exporter.
func (r *rig) storedKeys() (names []string) {
	r.withFile(func(file storage.Client) {
		require.NoError(r.t, file.(storage.Walker).Walk(r.t.Context(), func(name string, _ []byte) ([]*storage.Operation, error) {
			names = append(names, name)
			return nil, nil
		}))
	})
	return names
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// wire leads to the simulator. As an `auth` extension it also adds the token.
type wire struct {
	component.StartFunc
	component.ShutdownFunc
	sim *cvsim.Server
}

func (w wire) GetHTTPRoundTripper(context.Context) (extensionmiddleware.WrapHTTPRoundTripperFunc, error) {
	return func(context.Context, http.RoundTripper) (http.RoundTripper, error) { return w.sim.RoundTripper(), nil }, nil
}

func (w wire) RoundTripper(http.RoundTripper) (http.RoundTripper, error) { return w, nil }

func (w wire) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+testToken)
	return w.sim.RoundTripper().RoundTrip(request)
}

// at gives a time so many seconds after the fake clock's start.
func at(seconds int) time.Time { return time.Date(2000, 1, 1, 0, 0, seconds, 0, time.UTC) }

func macs(count int) mac.Set {
	set := make(mac.Set, count)
	for i := range set {
		set[i] = mac.Addr{2, 0, 0, byte(i >> 16), byte(i >> 8), byte(i)}
	}
	return set
}

func running(id string, second, macCount int, changes ...func(*record.Job)) record.Event {
	job := &record.Job{
		ID: id, Workload: record.Workload{Name: "train", Namespace: "ml"},
		State: record.Running, Start: at(0), Nodes: []string{"gpu-1", "gpu-2"}, MACs: macs(macCount),
	}
	for _, change := range changes {
		change(job)
	}
	return record.Event{Name: record.JobUpdated, Time: at(second), Job: job}
}

func finished(id string, second, macCount int, changes ...func(*record.Job)) record.Event {
	event := running(id, second, macCount, changes...)
	event.Name, event.Job.State, event.Job.End = record.JobFinished, record.Completed, at(second)
	return event
}

func manyJobs(count int) []record.Event {
	events := make([]record.Event, count)
	for i := range events {
		events[i] = running(fmt.Sprint("job-", i), 1, 1)
	}
	return events
}

func inventory(name string, second, nicCount int) record.Event {
	node := &record.Node{Name: name}
	for i, addr := range macs(nicCount) {
		node.Interfaces = append(node.Interfaces, record.Interface{Name: fmt.Sprint("eth", i), MAC: addr})
	}
	node.Interfaces[0].IPs = []netip.Addr{netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("2001:db8::1")}
	return record.Event{Name: record.NodeUpdated, Time: at(second), Node: node}
}

func removed(name string, second int) record.Event {
	return record.Event{Name: record.NodeRemoved, Time: at(second), Node: &record.Node{Name: name}}
}

func inCluster(name string, event record.Event) record.Event {
	event.Resource = record.Resource{"k8s.cluster.name": name}
	return event
}

func stamped(when time.Time, event record.Event) record.Event {
	event.Time = when
	return event
}

func asCatchUp(event record.Event) record.Event {
	event.CatchUp = true
	return event
}

func unstamped(event record.Event) record.Event { return stamped(time.Unix(0, 0), event) }

func logsOf(events ...record.Event) plog.Logs {
	batch := record.NewBatch("test")
	for _, event := range events {
		batch.AddEvent(event)
	}
	return batch.Logs()
}
