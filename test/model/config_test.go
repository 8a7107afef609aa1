package model

import (
	"time"

	"go.opentelemetry.io/collector/confmap"

	"github.com/fabricjobs/otelcol-cloudvision/test/pipeline"
)

const (
	// These are shorter than the defaults, so that histories outlast them.
	pendingTimeout  = 40 * time.Second
	nodeGracePeriod = 50 * time.Second
	retention       = 90 * time.Second
	// quietTime outlasts every timer, time-out and back-off.
	quietTime = 90 * time.Second
)

func newConfig(allocation string) (*pipeline.Config, error) {
	return pipeline.NewConfig(confmap.NewFromStringMap(fields{
		"receivers::k8s_job::kinds": []any{trainingRules()},
		"processors::lifecycle":     fields{"pending_timeout": pendingTimeout, "node_grace_period": nodeGracePeriod, "retention": retention},
		"exporters::cloudvision":    fields{"allocation": allocation, "max_concurrent_requests": 3},
	}))
}
