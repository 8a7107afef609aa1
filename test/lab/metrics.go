package lab

import (
	"bytes"
	"context"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Metrics is one scrape of a Prometheus endpoint.
type Metrics model.Vector

// Metrics gives the collector's own metrics, under names such as otelcol_receiver_accepted_log_records.
func (c *Collector) Metrics(ctx context.Context) (Metrics, error) { return Scrape(ctx, c.MetricsURL()) }

// Scrape reads a Prometheus endpoint.
func Scrape(ctx context.Context, url string) (Metrics, error) {
	text, err := Get(ctx, url)
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	var metrics Metrics
	for _, family := range families {
		samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)
		if err != nil {
			return nil, err
		}
		metrics = append(metrics, samples...)
	}
	return metrics, nil
}

// Sum adds up a metric's series that have the given labels, which are pairs of a name and a value.
func (m Metrics) Sum(name string, labels ...string) float64 {
	var sum float64
	for _, sample := range m {
		matches := string(sample.Metric[model.MetricNameLabel]) == name
		for i := 0; matches && i < len(labels); i += 2 {
			matches = string(sample.Metric[model.LabelName(labels[i])]) == labels[i+1]
		}
		if matches {
			sum += float64(sample.Value)
		}
	}
	return sum
}
