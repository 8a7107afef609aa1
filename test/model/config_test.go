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
	idleTimeout     = 45 * time.Second
	// quietTime outlasts every timer, time-out and back-off.
	quietTime = 90 * time.Second
)

// settings are those in which histories differ.
type settings struct {
	// byNode has jobs sent with node names, not MACs.
	byNode bool
	// releases is set if idle runs time out or lose their NICs to other jobs, and other workloads are reported.
	releases bool
}

func (s settings) config() (*pipeline.Config, error) {
	allocation, idle, keep := "auto", time.Duration(0), retention
	if s.byNode {
		allocation = "node"
	}
	if s.releases {
		// An owner that cannot be read counts as gone with its pods, so past the retention it would take its first id again.
		idle, keep = idleTimeout, 24*time.Hour
	}
	return pipeline.NewConfig(confmap.NewFromStringMap(fields{
		"receivers::k8s_job::kinds":           []any{trainingRules()},
		"receivers::k8s_job::other_workloads": s.releases,
		"processors::lifecycle":               fields{"pending_timeout": pendingTimeout, "node_grace_period": nodeGracePeriod, "retention": keep, "idle_timeout": idle},
		"exporters::cloudvision":              fields{"allocation": allocation, "max_concurrent_requests": 3},
	}))
}
