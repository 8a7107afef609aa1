//go:build prometheus

package prometheus_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/tool"
)

// target stands for a pod that Kubernetes service discovery would find.
type target struct {
	Targets []string          `json:"targets"`
	Labels  map[string]string `json:"labels"`
}

type server struct {
	t   *testing.T
	url string
}

// startPrometheus runs the example's configuration, with the given targets in place of discovery, by scrape job.
func startPrometheus(t *testing.T, checkout lab.Checkout, targets map[string][]target) *server {
	t.Helper()
	var example struct {
		RuleFiles     []string `json:"rule_files"`
		ScrapeConfigs []struct {
			JobName        string `json:"job_name"`
			RelabelConfigs []any  `json:"relabel_configs"`
		} `json:"scrape_configs"`
	}
	require.NoError(t, yaml.Unmarshal(read(t, checkout.Path("examples/prometheus/prometheus.yaml")), &example))
	relabelling := map[string][]any{}
	for _, job := range example.ScrapeConfigs {
		require.Contains(t, targets, job.JobName)
		relabelling[job.JobName] = job.RelabelConfigs
	}
	require.Len(t, relabelling, len(targets), "the example lacks a scrape job")
	var jobs []any
	for name, static := range targets {
		// The example's port for the collector is not this test's to use.
		ownPort := map[string]any{"source_labels": []string{"__meta_lab_address"}, "regex": "(.+)", "target_label": "__address__"}
		jobs = append(jobs, map[string]any{"job_name": name, "static_configs": static, "relabel_configs": append(relabelling[name], ownPort)})
	}
	rules := []string{checkout.Path("deploy/alerts.yaml")}
	for _, file := range example.RuleFiles {
		rules = append(rules, checkout.Path("examples/prometheus/"+file))
	}
	config, err := yaml.Marshal(map[string]any{
		"global": map[string]string{"scrape_interval": "1s", "evaluation_interval": "1s"}, "rule_files": rules, "scrape_configs": jobs,
	})
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "prometheus.yaml"), config, 0o644))

	program, err := tool.Find(t.Context(), tool.Prometheus)
	require.NoError(t, err)
	address := reserve(t).Address()
	process, err := lab.StartProcess(filepath.Join(dir, "log"), nil, program,
		"--config.file="+filepath.Join(dir, "prometheus.yaml"), "--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address="+address)
	require.NoError(t, err)
	t.Cleanup(process.Kill)
	s := &server{t: t, url: "http://" + address}
	require.NoError(t, process.WaitReady(t.Context(), func(ctx context.Context) error {
		_, err := lab.Get(ctx, s.url+"/-/ready")
		return err
	}))
	return s
}

func reserve(t *testing.T) lab.Port {
	t.Helper()
	port, err := lab.ReservePort(t.Context())
	require.NoError(t, err)
	t.Cleanup(port.Release)
	return port
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return text
}

// get fails the test on any error, such as a query that Prometheus refuses.
func (s *server) get(path string, data any) {
	s.t.Helper()
	body, err := lab.Get(s.t.Context(), s.url+"/api/v1/"+path)
	require.NoError(s.t, err)
	require.NoError(s.t, json.Unmarshal(body, &struct{ Data any }{data}))
}

func (s *server) query(expr string, at time.Time) model.Vector {
	s.t.Helper()
	var data struct{ Result model.Vector }
	s.get("query?"+url.Values{"query": {expr}, "time": {strconv.FormatInt(at.Unix(), 10)}}.Encode(), &data)
	return data.Result
}

// values gives a query's result by the value of one label.
func (s *server) values(expr, label string, at time.Time) map[string]float64 {
	s.t.Helper()
	values := map[string]float64{}
	for _, sample := range s.query(expr, at) {
		values[string(sample.Metric[model.LabelName(label)])] += float64(sample.Value)
	}
	return values
}

type rule struct{ Name, Type, Health, LastError string }

func (r rule) String() string { return fmt.Sprintf("rule %s is %s %s", r.Name, r.Health, r.LastError) }

// rules gives the loaded rules by the name of their file.
func (s *server) rules() map[string][]rule {
	s.t.Helper()
	var data struct {
		Groups []struct {
			File  string
			Rules []rule
		}
	}
	s.get("rules", &data)
	rules := map[string][]rule{}
	for _, group := range data.Groups {
		rules[filepath.Base(group.File)] = append(rules[filepath.Base(group.File)], group.Rules...)
	}
	return rules
}
