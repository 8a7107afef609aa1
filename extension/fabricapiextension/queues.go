package fabricapiextension

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"go.opentelemetry.io/collector/confmap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

const (
	// stuckAfter is how long a queue must hold records and deliver none.
	stuckAfter    = 3 * time.Second
	scrapeTimeout = 2 * time.Second
)

// sendingQueues checks the queues of other projects' exporters, such as a sender's to its gateway. A queue takes every record
// while its backend is down, so only the Collector's own metrics show that.
type sendingQueues struct{ config atomic.Pointer[queuesConfig] }

type queuesConfig struct {
	// exporters has the ids of those that have a queue, in a pipeline of logs.
	exporters []string
	// metricsURL is empty unless the Collector serves its metrics.
	metricsURL string
}

// collectorConfig is the part of the Collector's configuration that is read.
type collectorConfig struct {
	Exporters map[string]struct {
		Queue map[string]any `mapstructure:"sending_queue"`
	} `mapstructure:"exporters"`
	Service struct {
		Pipelines map[string]struct {
			Exporters []string `mapstructure:"exporters"`
		} `mapstructure:"pipelines"`
		Telemetry struct {
			Metrics struct {
				Readers []struct {
					Pull struct {
						Exporter struct {
							Prometheus struct {
								Host string `mapstructure:"host"`
								Port int    `mapstructure:"port"`
							} `mapstructure:"prometheus"`
						} `mapstructure:"exporter"`
					} `mapstructure:"pull"`
				} `mapstructure:"readers"`
			} `mapstructure:"metrics"`
		} `mapstructure:"telemetry"`
	} `mapstructure:"service"`
}

func (q *sendingQueues) configure(conf *confmap.Conf) {
	var collector collectorConfig
	if conf == nil || conf.Unmarshal(&collector, confmap.WithIgnoreUnused()) != nil {
		return
	}
	config := &queuesConfig{}
	for id, pipeline := range collector.Service.Pipelines {
		for _, exporter := range pipeline.Exporters {
			if strings.HasPrefix(id, "logs") && len(collector.Exporters[exporter].Queue) > 0 {
				config.exporters = append(config.exporters, exporter)
			}
		}
	}
	slices.Sort(config.exporters)
	config.exporters = slices.Compact(config.exporters)
	for _, reader := range collector.Service.Telemetry.Metrics.Readers {
		if server := reader.Pull.Exporter.Prometheus; server.Port != 0 {
			// Go dials this machine for an address that stands for all.
			config.metricsURL = "http://" + net.JoinHostPort(strings.Trim(server.Host, "[]"), strconv.Itoa(server.Port)) + "/metrics"
		}
	}
	q.config.Store(config)
}

// queueState counts an exporter's batches that wait, and its records that were delivered.
type queueState struct{ waiting, sent float64 }

func (q *sendingQueues) check(ctx context.Context) (checks []fabricapi.Check) {
	config := q.config.Load()
	if config == nil || len(config.exporters) == 0 {
		return nil
	}
	before, err := readQueues(ctx, config.metricsURL)
	after := before
	if slices.ContainsFunc(slices.Collect(maps.Values(before)), func(queue queueState) bool { return queue.waiting > 0 }) {
		select {
		case <-time.After(stuckAfter):
		case <-ctx.Done():
		}
		after, err = readQueues(ctx, config.metricsURL)
	}
	for _, id := range config.exporters {
		check := fabricapi.Check{Component: id, Name: "queue", Status: fabricapi.OK, Detail: "Its records are being delivered"}
		switch now, found := after[id]; {
		case err != nil:
			check.Status, check.Detail = fabricapi.NotVerified, "Its queue cannot be seen: "+err.Error()
		case !found:
			check.Status, check.Detail = fabricapi.NotVerified, "Its queue is not among the Collector's own metrics"
		case before[id].waiting > 0 && now.waiting > 0 && now.sent == before[id].sent:
			check.Status, check.Detail = fabricapi.Failed, fmt.Sprintf("Batches that wait: %.0f. None was delivered in %s", now.waiting, stuckAfter)
			check.Fix = "See that its backend, such as the gateway (chart: `sender.endpoint`), is up and can be reached. The log has the last error"
		}
		checks = append(checks, check)
	}
	return checks
}

func readQueues(ctx context.Context, url string) (map[string]queueState, error) {
	if url == "" {
		return nil, errors.New("service::telemetry::metrics has no reader for Prometheus")
	}
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, err
	}
	// The default transport would go through any proxy that the environment names.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	queues := map[string]queueState{}
	for name, family := range families {
		for _, series := range family.GetMetric() {
			labels := map[string]string{}
			for _, label := range series.GetLabel() {
				labels[label.GetName()] = label.GetValue()
			}
			queue := queues[labels["exporter"]]
			switch {
			case strings.HasPrefix(name, "otelcol_exporter_queue_size") && labels["data_type"] == "logs":
				queue.waiting += series.GetGauge().GetValue()
			case strings.HasPrefix(name, "otelcol_exporter_sent_log_records"):
				queue.sent += series.GetCounter().GetValue()
			default:
				continue
			}
			queues[labels["exporter"]] = queue
		}
	}
	return queues, err
}
