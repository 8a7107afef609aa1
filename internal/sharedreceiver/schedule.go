package sharedreceiver

import (
	"fmt"
	"time"

	"go.opentelemetry.io/collector/scraper/scraperhelper"
)

// DefaultSchedule is twice as frequent as scraperhelper's, since the interval is how long a NIC may seem to be its last job's.
func DefaultSchedule() scraperhelper.ControllerConfig {
	schedule := scraperhelper.NewDefaultControllerConfig()
	schedule.CollectionInterval = 30 * time.Second
	return schedule
}

// CheckSchedule adds to scraperhelper's validation, which takes a bare number as nanoseconds.
func CheckSchedule(schedule scraperhelper.ControllerConfig) error {
	if interval := schedule.CollectionInterval; interval > 0 && interval < time.Millisecond {
		return fmt.Errorf("collection_interval is %s; give it a unit, as in %ds", interval, interval)
	}
	return nil
}
