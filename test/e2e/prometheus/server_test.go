//go:build prometheus || lldp

// Package prometheus_test runs examples/prometheus, and the queries of its docs, on a real Prometheus.
package prometheus_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/tool"
)

var suite labtest.Suite

func TestMain(m *testing.M) { suite.Main(m) }

// accountToken is that of Prometheus's service account.
const accountToken = "prometheus-token"

// startExample starts the example's collector, and gives the address of its map.
func startExample(t *testing.T, env *labtest.Env, overrides ...string) string {
	t.Helper()
	address := reserve(t).Address()
	env.Collector.Options.Config = suite.Checkout(t).Path("examples/prometheus/collector.yaml")
	env.StartCollector(append(overrides, "exporters::prometheus::endpoint: "+address,
		"receivers::k8s_job::collection_interval: 500ms", "receivers::node_state::collection_interval: 500ms")...)
	return address
}

func collectorPod(t *testing.T, env *labtest.Env, instance, mapAddress string) target {
	t.Helper()
	ownMetrics, err := url.Parse(env.Collector.MetricsURL())
	require.NoError(t, err)
	return target{Targets: []string{mapAddress}, Labels: map[string]string{
		"instance": instance, "__meta_kubernetes_pod_name": "otelcol-cloudvision-0",
		"__meta_lab_fabric_jobs": mapAddress, "__meta_lab_otelcol_cloudvision": ownMetrics.Host,
	}}
}

// docsTime is the moment that the docs ask about.
const docsTime = "1769825400"

// docQueries gives a page's PromQL, moved to the test's namespace.
func docQueries(t *testing.T, page, namespace string) (queries []string) {
	t.Helper()
	for _, block := range regexp.MustCompile("(?s)```promql\n(.*?)```").FindAllSubmatch(read(t, suite.Checkout(t).Path(page)), -1) {
		queries = append(queries, strings.ReplaceAll(string(block[1]), `"ml"`, `"`+namespace+`"`))
	}
	return queries
}

// The order of the queries in docs/switch-ports.md.
const (
	jobsOnThePort = iota
	portsOfTheJob
	jobsOnTheLeaf
	notAsPlanned
	ranking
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

// startPrometheus runs the example's configuration, with the given pods in place of discovery. Every scrape job is offered all of them.
func startPrometheus(t *testing.T, checkout lab.Checkout, pods []target, otherJobs ...any) *server {
	t.Helper()
	var example struct {
		RuleFiles     []string         `json:"rule_files"`
		ScrapeConfigs []map[string]any `json:"scrape_configs"`
	}
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "token"), []byte(accountToken), 0o600))
	text := strings.ReplaceAll(string(read(t, checkout.Path("examples/prometheus/prometheus.yaml"))), "/var/run/secrets/kubernetes.io/serviceaccount", dir)
	require.NoError(t, yaml.Unmarshal([]byte(text), &example))
	jobs := otherJobs
	for _, job := range example.ScrapeConfigs {
		delete(job, "kubernetes_sd_configs")
		// The example's ports for the collector are not this test's to use.
		ownPort := map[string]any{
			"source_labels": []string{"__meta_lab_" + strings.ReplaceAll(job["job_name"].(string), "-", "_")}, "regex": "(.+)", "target_label": "__address__",
		}
		job["static_configs"], job["relabel_configs"] = pods, append(job["relabel_configs"].([]any), ownPort)
		jobs = append(jobs, job)
	}
	rules := []string{checkout.Path("deploy/alerts.yaml")}
	for _, file := range example.RuleFiles {
		rules = append(rules, checkout.Path("examples/prometheus/"+file))
	}
	config, err := yaml.Marshal(map[string]any{
		"global": map[string]string{"scrape_interval": "1s", "evaluation_interval": "1s"}, "rule_files": rules, "scrape_configs": jobs,
	})
	require.NoError(t, err)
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

// answers gives the values of some labels in each series of a query's result, and the value if it is not 1.
func (s *server) answers(expr string, at time.Time, labels ...string) (lines []string) {
	s.t.Helper()
	for _, sample := range s.query(expr, at) {
		var words []string
		for _, label := range labels {
			words = append(words, string(sample.Metric[model.LabelName(label)]))
		}
		if sample.Value != 1 {
			words = append(words, fmt.Sprintf("%.0f", sample.Value))
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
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
