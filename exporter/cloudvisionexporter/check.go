package cloudvisionexporter

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

const (
	// locationRefusalLasts outlasts a sender's back-off, so that the check fails for as long as it sends such records.
	locationRefusalLasts = 5 * time.Minute
	// invalidRecordLasts is how long a dropped record is worth a warning. Its sender does not repeat it.
	invalidRecordLasts = time.Hour
	// slowDelivery is how long a key may wait without a failed call before that is worth a warning.
	slowDelivery = 5 * time.Minute

	fixProcessor = "Add `lifecycle` to the processors of this exporter's pipeline"
	fixLocation  = "Set the exporter's `location` (chart: `cloudvision.location`), or the resource attribute k8s.cluster.name (chart: `sender.clusterName`) on every sender"
)

// Check implements fabricapi.Checker.
func (e *cloudVisionExporter) Check(ctx context.Context) []fabricapi.Check {
	checks := []fabricapi.Check{e.outbox.store.Check(ctx), e.checkProcessor(), e.checkLocation()}
	checks = append(checks, e.checkConnection(ctx)...)
	if e.config.DryRun {
		checks = append(checks, fabricapi.Check{
			Name: "dry_run", Status: fabricapi.Warning, Detail: "`dry_run` is on, so nothing is sent to CloudVision", Fix: fixDryRun,
		})
	} else {
		checks = append(checks, e.checkBacklog())
		checks = append(checks, e.checkRefused()...)
	}
	return slices.Concat(checks, e.checkSkipped(), e.checkInvalid())
}

func (e *cloudVisionExporter) checkProcessor() fabricapi.Check {
	if e.missingProcessor.Load() {
		return fabricapi.Check{
			Name: "processor", Status: fabricapi.Failed, Fix: fixProcessor,
			Detail: "The `lifecycle` processor is missing, so nothing that the receivers see reaches CloudVision",
		}
	}
	return fabricapi.Check{Name: "processor", Status: fabricapi.OK, Detail: "No record has bypassed the `lifecycle` processor"}
}

func (e *cloudVisionExporter) refusesForLocation() bool {
	last := e.lastWithoutLocation.Load()
	return last != nil && time.Since(*last) < locationRefusalLasts
}

// locations gives the exporter's own, and those that its records have named.
func (e *cloudVisionExporter) locations() []string {
	locations := e.outbox.namedClusters()
	if own := e.config.location(); own != "" && !slices.Contains(locations, own) {
		locations = append(locations, own)
	}
	return locations
}

func (e *cloudVisionExporter) checkLocation() fabricapi.Check {
	locations := e.locations()
	switch {
	case e.refusesForLocation():
		return fabricapi.Check{Name: "location", Status: fabricapi.Failed, Detail: "Records are refused because they have no location", Fix: fixLocation}
	case len(locations) == 0:
		return fabricapi.Check{Name: "location", Status: fabricapi.Warning, Detail: "No `location` is set, and no record has named one yet", Fix: fixLocation}
	}
	return fabricapi.Check{Name: "location", Status: fabricapi.OK, Detail: fabricapi.Some(locations)}
}

func (e *cloudVisionExporter) checkBacklog() fabricapi.Check {
	size, oldest := e.outbox.backlog()
	if size == 0 {
		return fabricapi.Check{Name: "delivery", Status: fabricapi.OK, Detail: "Nothing waits to be sent"}
	}
	check := fabricapi.Check{
		Name: "delivery", Status: fabricapi.OK,
		Detail: fmt.Sprintf("Jobs and nodes that wait to be sent: %d, the oldest for %s", size, oldest.Round(time.Second)),
	}
	if cause := e.sender.health.worstFailure(); cause != nil {
		check.Status, check.Fix = fabricapi.Warning, cause.advice()
		check.Detail += ". A call failed: " + cause.detail
		if cause.result == resultSetupError || oldest >= slowDelivery {
			check.Status = fabricapi.Failed
		}
	} else if oldest >= slowDelivery || size >= e.config.MaxOutboxKeys {
		check.Status, check.Fix = fabricapi.Warning, "Records come faster than CloudVision takes them: raise `max_concurrent_requests`"
	}
	if size >= e.config.MaxOutboxKeys {
		check.Detail += ". The outbox is at `max_outbox_keys`, so new ones are refused"
	}
	return check
}

func (e *cloudVisionExporter) checkRefused() []fabricapi.Check {
	names := map[key]string{}
	for _, k := range e.sender.health.keysWithRefusedEnds() {
		names[k] = nameOf(k, origin{})
	}
	e.outbox.each(func(k key, held entry) {
		if held.Outcome.Refusal != "" && !held.Final {
			names[k] = nameOf(k, held.origin)
		}
	})
	if len(names) == 0 {
		return nil
	}
	return []fabricapi.Check{{
		Name: "refused", Status: fabricapi.Warning, Detail: "CloudVision refused the newest record of " + fabricapi.Some(slices.Collect(maps.Values(names))),
		Fix: "`fabricctl explain` gives the reply to each, and what to do",
	}}
}

// checkSkipped gives a warning for each reason for which running jobs are skipped.
func (e *cloudVisionExporter) checkSkipped() (checks []fabricapi.Check) {
	names := map[skipReason][]string{}
	e.outbox.each(func(k key, held entry) {
		if held.neverQueued(k) && !held.Final {
			names[held.SkipReason] = append(names[held.SkipReason], nameOf(k, held.origin))
		}
	})
	for _, reason := range slices.Sorted(maps.Keys(names)) {
		checks = append(checks, fabricapi.Check{
			Name: "skipped", Status: fabricapi.Warning, Fix: reason.fix(),
			Detail: fmt.Sprintf("Running jobs that are not sent (%s): %s", cmp.Or(reason, "reason not stored"), fabricapi.Some(names[reason])),
		})
	}
	return checks
}

// invalidRecord is one that was dropped. It leaves no entry, as its key may be what is wrong with it.
type invalidRecord struct {
	time time.Time
	err  error
}

func (e *cloudVisionExporter) droppedInvalidLately() bool {
	last := e.lastInvalid.Load()
	return last != nil && time.Since(last.time) < invalidRecordLasts
}

func (e *cloudVisionExporter) checkInvalid() []fabricapi.Check {
	if !e.droppedInvalidLately() {
		return nil
	}
	return []fabricapi.Check{{
		Name: "invalid", Status: fabricapi.Warning, Detail: fmt.Sprintf("Invalid records were dropped, most lately that of %.1000v", e.lastInvalid.Load().err),
		Fix: "Mend their sender, or the processor that changes them",
	}}
}
