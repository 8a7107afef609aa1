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
	"sync"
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
type sendingQueues struct {
	config atomic.Pointer[queuesConfig]

	mu sync.Mutex
	// last has each exporter's newest change. The counters only rise, so they do not show by themselves whether it still drops records.
	last map[string]queueChange
}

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

// queueState counts an exporter's batches that wait, and its records that were delivered and that were given up.
type queueState struct{ waiting, sent, dropped float64 }

// queueChange is a reading, with the records that were delivered and given up since the one before it.
type queueChange struct {
	to            queueState
	sent, dropped float64
}

// newestChange gives the last in which any record was delivered or given up.
func (q *sendingQueues) newestChange(id string, now queueState) queueChange {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.last == nil {
		q.last = map[string]queueChange{}
	}
	if before := q.last[id].to; now.sent > before.sent || now.dropped > before.dropped {
		q.last[id] = queueChange{now, now.sent - before.sent, now.dropped - before.dropped}
	}
	return q.last[id]
}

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
		now, found := after[id]
		switch change := q.newestChange(id, now); {
		case err != nil:
			check.Status, check.Detail = fabricapi.NotVerified, "Its queue cannot be seen: "+err.Error()
		case !found:
			check.Status, check.Detail = fabricapi.NotVerified, "Its queue is not among the Collector's own metrics"
		case before[id].waiting > 0 && now.waiting > 0 && now.sent == before[id].sent:
			check.Status, check.Detail = fabricapi.Failed, fmt.Sprintf("Batches that wait: %.0f. None was delivered in %s", now.waiting, stuckAfter)
			check.Fix = "See that its backend, such as the gateway (chart: `sender.endpoint`), is up and can be reached. The log has the last error"
		case change.dropped > 0 && change.sent == 0:
			check.Status, check.Detail = fabricapi.Failed, fmt.Sprintf("Its records are being dropped: %.0f since the collector started", now.dropped)
			check.Fix = "See that its endpoint is right, and that its backend takes its records. The log has the last error"
		case change.dropped > 0:
			check.Status, check.Detail = fabricapi.Warning, fmt.Sprintf("It has delivered %.0f records, and dropped %.0f", change.sent, change.dropped)
			check.Fix = "Check again in a minute, to see whether it still drops them. The log has the last error"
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
			case strings.HasPrefix(name, "otelcol_exporter_send_failed_log_records"):
				queue.dropped += series.GetCounter().GetValue()
			default:
				continue
			}
			queues[labels["exporter"]] = queue
		}
	}
	return queues, err
}
