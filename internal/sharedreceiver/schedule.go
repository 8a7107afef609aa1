package sharedreceiver

import (
	"errors"
	"time"

	"go.opentelemetry.io/collector/scraper/scraperhelper"

	"github.com/fabricjobs/otelcol-cloudvision/internal/setting"
)

// DefaultSchedule is twice as frequent as scraperhelper's, since the interval is how long a NIC may seem to be its last job's.
func DefaultSchedule() scraperhelper.ControllerConfig {
	schedule := scraperhelper.NewDefaultControllerConfig()
	schedule.CollectionInterval = 30 * time.Second
	return schedule
}

// CheckSchedule adds to scraperhelper's validation, which takes a bare number as nanoseconds.
func CheckSchedule(schedule scraperhelper.ControllerConfig) error {
	return errors.Join(
		setting.CheckDuration("collection_interval", schedule.CollectionInterval),
		setting.CheckDuration("initial_delay", schedule.InitialDelay),
		setting.CheckDuration("timeout", schedule.Timeout),
	)
}
