package questions

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/computejob"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/outbox"
	"github.com/fabricjobs/otelcol-cloudvision/internal/answers"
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

func (a *Answerer) checkIntake(ctx context.Context) []fabricapi.Check {
	return []fabricapi.Check{answers.CheckStorage(a.Outbox.Probe(ctx)), a.checkProcessor(), a.checkLocation()}
}

func (a *Answerer) checkDelivery(context.Context) (checks []fabricapi.Check) {
	if a.Outbox.Settings.DryRun {
		checks = []fabricapi.Check{{Name: "dry_run", Status: fabricapi.Warning, Detail: "`dry_run` is on, so nothing is sent to CloudVision", Fix: fixDryRun}}
	} else {
		checks = slices.Concat([]fabricapi.Check{a.checkBacklog()}, a.checkRefused(), a.checkOutdated())
	}
	return slices.Concat(checks, a.checkSkipped(), a.checkInvalid())
}

func (a *Answerer) checkProcessor() fabricapi.Check {
	if a.Intake().MissingProcessor {
		return fabricapi.Check{
			Name: "processor", Status: fabricapi.Failed, Fix: fixProcessor,
			Detail: "The `lifecycle` processor is missing, so nothing that the receivers see reaches CloudVision",
		}
	}
	return fabricapi.Check{Name: "processor", Status: fabricapi.OK, Detail: "No record has bypassed the `lifecycle` processor"}
}

func (a *Answerer) refusesForLocation() bool {
	return time.Since(a.Intake().LastWithoutLocation) < locationRefusalLasts
}

// locations gives the exporter's own, and those that its records have named.
func (a *Answerer) locations() []string {
	locations := a.Outbox.NamedClusters()
	if own := a.Outbox.Settings.Location; own != "" && !slices.Contains(locations, own) {
		locations = append(locations, own)
	}
	return locations
}

func (a *Answerer) checkLocation() fabricapi.Check {
	locations := a.locations()
	switch {
	case a.refusesForLocation():
		return fabricapi.Check{Name: "location", Status: fabricapi.Failed, Detail: "Records are refused because they have no location", Fix: fixLocation}
	case len(locations) == 0:
		return fabricapi.Check{Name: "location", Status: fabricapi.Warning, Detail: "No `location` is set, and no record has named one yet", Fix: fixLocation}
	}
	return fabricapi.Check{Name: "location", Status: fabricapi.OK, Names: locations, Detail: fabricapi.List(locations)}
}

func (a *Answerer) checkBacklog() fabricapi.Check {
	size, oldest := a.Outbox.Backlog()
	if size == 0 {
		return fabricapi.Check{Name: "delivery", Status: fabricapi.OK, Detail: "Nothing waits to be sent"}
	}
	check := fabricapi.Check{
		Name: "delivery", Status: fabricapi.OK,
		Detail: fmt.Sprintf("Jobs and nodes that wait to be sent: %d, the oldest for %s", size, oldest.Round(time.Second)),
	}
	if cause := a.Health.WorstFailure(); cause != nil {
		check.Status, check.Fix = fabricapi.Warning, advice(*cause)
		check.Detail += ". A call failed: " + cause.Detail
		if cause.Result == computejob.SetupError || oldest >= slowDelivery {
			check.Status = fabricapi.Failed
		}
	} else if oldest >= slowDelivery || size >= a.Outbox.Settings.MaxKeys {
		check.Status, check.Fix = fabricapi.Warning, "Records come faster than CloudVision takes them: raise `max_concurrent_requests`"
	}
	if size >= a.Outbox.Settings.MaxKeys {
		check.Detail += ". The outbox is at `max_outbox_keys`, so new ones are refused"
	}
	return check
}

func (a *Answerer) checkRefused() []fabricapi.Check {
	names := map[outbox.Key]string{}
	for _, k := range a.Health.KeysWithRefusedEnds() {
		names[k] = nameOf(k, outbox.Origin{})
	}
	a.Outbox.Each(func(k outbox.Key, held outbox.Entry) {
		if held.Outcome.Refusal != "" && !held.Final {
			names[k] = nameOf(k, held.Origin)
		}
	})
	if len(names) == 0 {
		return nil
	}
	refused := slices.Collect(maps.Values(names))
	return []fabricapi.Check{{
		Name: "refused", Status: fabricapi.Warning, Names: refused, Detail: "CloudVision refused the newest record of " + fabricapi.List(refused),
		Fix: "`fabricctl explain` gives the reply to each, and what to do",
	}}
}

func (a *Answerer) checkOutdated() []fabricapi.Check {
	var names []string
	for _, k := range a.Outbox.Outdated() {
		names = append(names, nameOf(k, a.Outbox.Get(k).Origin))
	}
	if names == nil {
		return nil
	}
	return []fabricapi.Check{{
		Name: "outdated", Status: fabricapi.Warning, Names: names, Detail: "These have yet to be sent under the changed settings: " + fabricapi.List(names), Fix: fixOutdated,
	}}
}

// checkSkipped gives a warning for each reason for which running jobs are skipped.
func (a *Answerer) checkSkipped() (checks []fabricapi.Check) {
	names := map[outbox.SkipReason][]string{}
	a.Outbox.Each(func(k outbox.Key, held outbox.Entry) {
		if held.NeverQueued(k) && !held.Final {
			names[held.SkipReason] = append(names[held.SkipReason], nameOf(k, held.Origin))
		}
	})
	for _, reason := range slices.Sorted(maps.Keys(names)) {
		checks = append(checks, fabricapi.Check{
			Name: "skipped", Status: fabricapi.Warning, Fix: fixForSkip(reason),
			Names: names[reason], Detail: fmt.Sprintf("Running jobs that are not sent (%s): %s", reason, fabricapi.List(names[reason])),
		})
	}
	return checks
}

func (a *Answerer) droppedInvalidLately() bool {
	return time.Since(a.Intake().LastInvalid) < invalidRecordLasts
}

func (a *Answerer) checkInvalid() []fabricapi.Check {
	if !a.droppedInvalidLately() {
		return nil
	}
	return []fabricapi.Check{{
		Name: "invalid", Status: fabricapi.Warning, Detail: fmt.Sprintf("Invalid records were dropped, most lately that of %.1000v", a.Intake().InvalidError),
		Fix: "Mend their sender, or the processor that changes them",
	}}
}
