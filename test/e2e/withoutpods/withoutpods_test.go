package withoutpods_test

import (
	"context"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/extension/extensioncapabilities"
	"go.opentelemetry.io/collector/extension/extensiontest"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/processor/processortest"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter"
	"github.com/fabricjobs/otelcol-cloudvision/extension/fabricapiextension"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi/client"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// batchSite is a collector without receivers, which is handed observations.
type batchSite struct {
	client.Client
	t           *testing.T
	cloudVision *cvsim.Server
	processor   consumer.Logs
	origin      record.Origin
}

func newBatchSite(t *testing.T) *batchSite {
	port, err := lab.ReservePort(t.Context())
	require.NoError(t, err)
	t.Cleanup(port.Release)
	s := &batchSite{Client: client.Client{Server: "http://" + port.Address()}, t: t, cloudVision: cvsim.New(cvsim.Options{Token: "t"}), origin: record.NewOrigin("batch")}
	server := httptest.NewServer(s.cloudVision)
	t.Cleanup(server.Close)

	host := testhost.New()
	configure := func(factory component.Factory, yaml string) component.Config {
		retrieved, err := confmap.NewRetrievedFromYAML([]byte(yaml))
		require.NoError(t, err)
		settings, err := retrieved.AsConf()
		require.NoError(t, err)
		config := factory.CreateDefaultConfig()
		require.NoError(t, settings.Unmarshal(config))
		return config
	}
	start := func(c component.Component, err error) {
		require.NoError(t, err)
		require.NoError(t, c.Start(t.Context(), host))
		t.Cleanup(func() { assert.NoError(t, c.Shutdown(context.WithoutCancel(t.Context()))) })
	}
	apis, histories, exporters, processors := fabricapiextension.NewFactory(), jobhistoryexporter.NewFactory(), cloudvisionexporter.NewFactory(), lifecycleprocessor.NewFactory()
	api, err := apis.Create(t.Context(), extensiontest.NewNopSettings(apis.Type()), configure(apis, "endpoint: "+port.Address()))
	start(api, err)
	host.Extensions[component.NewID(apis.Type())] = api
	history, err := histories.CreateLogs(t.Context(), exportertest.NewNopSettings(histories.Type()), configure(histories, "directory: "+t.TempDir()))
	start(history, err)
	exporter, err := exporters.CreateLogs(t.Context(), exportertest.NewNopSettings(exporters.Type()), configure(exporters, "{token: t, location: lab, endpoint: '"+server.URL+"'}"))
	start(exporter, err)
	both, err := consumer.NewLogs(func(ctx context.Context, logs plog.Logs) error {
		if err := exporter.ConsumeLogs(ctx, logs); err != nil {
			return err
		}
		return history.ConsumeLogs(ctx, logs)
	})
	require.NoError(t, err)
	processor, err := processors.CreateLogs(t.Context(), processortest.NewNopSettings(processors.Type()), processors.CreateDefaultConfig(), both)
	start(processor, err)
	require.NoError(t, api.(extensioncapabilities.PipelineWatcher).Ready())
	s.processor = processor
	return s
}

func (s *batchSite) observe(observations ...record.Observation) {
	batch := record.NewBatch("test")
	for _, observation := range observations {
		observation.Origin = s.origin.Next()
		require.NoError(s.t, batch.AddObservation(observation, time.Now()))
	}
	require.NoError(s.t, s.processor.ConsumeLogs(s.t.Context(), batch.Logs()))
}

func (s *batchSite) submit(number, name string, aliases []string, nodes ...string) {
	workload := record.Workload{UID: number + "@lab", Name: name, Kind: record.Kind{Name: "SlurmJob"}, Queue: "gpu", User: "ada", Account: "vision", Aliases: aliases}
	job := &record.JobSnapshot{Key: workload.UID, Workload: workload, Status: record.Status{ExpectedPods: len(nodes)}}
	sightings, start := &record.Sightings{Key: workload.UID, Workload: workload}, time.Now().Add(-time.Second)
	for _, node := range nodes {
		uid := workload.UID + "/" + node
		job.Pods = append(job.Pods, record.Pod{UID: uid, Node: node, Phase: record.PodRunning, Start: start, HostNetwork: true})
		sightings.Pods = append(sightings.Pods, record.Sighting{
			UID: uid, Node: node, Serial: 1, Start: start, Changes: []record.NICChange{{At: start, NICs: record.PackNICs(record.HeldNIC{Network: record.HostNetwork})}},
		})
	}
	s.observe(record.Observation{Job: job}, record.Observation{Sightings: sightings})
}

// page follows redirects.
func (s *batchSite) page(path string) string {
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.Server+"/"+path, nil)
	require.NoError(s.t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	assert.NotContains(s.t, string(body), "<b>", "a job's name is only text")
	return html.UnescapeString(string(body))
}

func TestJobsWithoutPodsAreSentAndAnswered(t *testing.T) {
	s, since := newBatchSite(t), time.Now().Add(-time.Minute)
	for i, name := range []string{"GPU01", "GPU02", "GPU03"} {
		address := [6]byte{2, byte(i + 1)}
		s.observe(record.Observation{Node: &record.NodeSnapshot{
			Name: name, Namespace: "agents", Interfaces: []record.Interface{{Name: "rail0", MAC: address}},
			Ports: []record.Port{{Name: "rail0", MAC: address, Switch: "leaf-1", SwitchPort: fmt.Sprint("Ethernet", i+1)}},
		}})
	}
	s.submit("7", "train@gpu", []string{"7"}, "GPU01", "GPU02")
	s.submit("6", "my <b>runs/a@b@gpu", []string{"5+1", "6", "5"}, "GPU02")
	s.submit("9", "train@gpu", []string{"9"})
	for task := range 12 {
		s.submit(fmt.Sprint(100+task), "sweep@gpu", []string{fmt.Sprint("3_", task), fmt.Sprint(100 + task), "3"}, "GPU01")
	}
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		for _, subject := range []record.Subject{record.SubjectJobs, record.SubjectNodes} {
			s.observe(record.Observation{Watermark: &record.Watermark{Subject: subject, Since: since, Until: time.Now(), Open: true}})
		}
		jobs, err := s.Jobs(t.Context(), fabricapi.Query{User: "ada", States: []string{"running"}})
		require.NoError(c, err)
		assert.Len(c, jobs.Runs, 14)
		assert.Len(c, s.cloudVision.Jobs(), 14)
		idle, err := s.Who(t.Context(), fabricapi.Query{Name: "leaf-1:Et3"})
		require.NoError(c, err)
		assert.True(c, idle.Known)
	}, 30*time.Second, 50*time.Millisecond)

	sent := s.cloudVision.Jobs()["7@lab"]
	assert.Equal(t, "train@gpu", sent.Name)
	assert.Equal(t, []string{"GPU01", "GPU02"}, sent.Nodes)

	for name, want := range map[string]string{"7": "7@lab", "7@lab": "7@lab", "5+1": "6@lab", "my <b>runs/a@b@gpu": "6@lab", "my <b>runs/a@b": "6@lab", "3_4": "104@lab"} {
		explanation, err := s.Explain(t.Context(), name)
		require.NoError(t, err)
		require.Len(t, explanation.Subjects, 1, name)
		assert.Equal(t, want, explanation.Subjects[0].RunID, name)
		assert.Len(t, explanation.Subjects[0].Steps, 3, "one for each component")
	}
	array, err := s.Explain(t.Context(), "3")
	require.NoError(t, err)
	assert.Equal(t, []string{"3_10", "3_11"}, array.Candidates)

	for path, want := range map[string]string{
		"":                     "user <bdi>ada<",
		"search?name=train":    "<dt>Account</dt><dd><bdi>vision<",
		"search?name=5%2B1":    "<h1>my <b>runs/a@b@gpu</h1>",
		"job?name=5+1":         "<h1>my <b>runs/a@b@gpu</h1>",
		"search?name=3":        ">3_11</a>",
		"search?name=9":        "A run opens once it runs on a node",
		"search?name=gpu02":    "queue <bdi>gpu</bdi> · user <bdi>ada</bdi> · account <bdi>vision<",
		"search?name=unknown":  "the history has no node or switch",
		"who?name=leaf-1:Et3":  "This is confirmed until ",
		"impact?things=leaf-1": ">sweep@gpu (3_4)</a>",
		"ports":                ">train@gpu (7)</a>",
	} {
		page := s.page(path)
		assert.Contains(t, page, want, path)
		assert.NotRegexp(t, `(?i)\bpods?\b|_pod|namespace|kube|host network|[>"=]/train`, page, path)
	}
}
