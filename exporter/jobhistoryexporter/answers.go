package jobhistoryexporter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/coverage"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/questions"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	checkName  = "history"
	fixMissing = "A `lifecycle` processor in this collector does that by itself. For one in another collector, run `fabricctl resend` against that"
	// longGone is how long a source is silent before it is more likely to have been removed than to have failed.
	longGone = 24 * time.Hour
)

// answerer is what the exporter registers with fabric_api.
type answerer struct {
	*questions.History
	writer *writer
}

func (a *answerer) register(host component.Host, id component.ID) (unregister func()) {
	return fabricapi.Register(host, component.KindExporter, id, fabricapi.Answerer{Checks: []fabricapi.CheckFunc{a.Check}, Stage: a, History: a})
}

func (a *answerer) Check(ctx context.Context) (checks []fabricapi.Check) {
	db := a.writer.db
	err := a.writer.present().WriteError
	switch {
	case err == nil && !db.IsOpen():
		return []fabricapi.Check{{
			Name: checkName, Status: fabricapi.Warning, Detail: fmt.Sprintf("The history in %s is still being opened, migrated or imported.", db),
			Fix: "Wait until this is ok. A migration or an import takes up to some minutes.",
		}}
	case err == nil || errors.Is(err, errFull):
		err = a.View(ctx, func(r store.Reader, present coverage.Present) (err error) {
			checks, err = a.check(r, present)
			return err
		})
	default:
		err = fmt.Errorf("cannot write the history in %s: %w", db, err)
	}
	if fabricapi.HasCode(err, fabricapi.Busy) {
		return []fabricapi.Check{{
			Name: checkName, Status: fabricapi.Warning, Detail: "The history is answering too many questions to be checked.", Fix: "Run the check again.",
		}}
	} else if err != nil {
		return []fabricapi.Check{{Name: checkName, Status: fabricapi.Failed, Detail: err.Error(), Fix: db.Fix() + "."}}
	}
	if file := db.LeftBehind(); file != "" {
		checks = append(checks, fabricapi.Check{
			Name: checkName, Status: fabricapi.Failed, Detail: file + " was not imported, as the schema had records before.",
			Fix: "Drop the schema to have the file imported in its place, or set `directory` to \"\" to do without the file.",
		})
	}
	return checks
}

func (a *answerer) check(r store.Reader, present coverage.Present) ([]fabricapi.Check, error) {
	size, sizeErr := r.Size()
	horizon, horizonErr := r.Horizon()
	jobs, jobsErr := r.Knowledge(record.SubjectJobs, nil, present)
	nodes, nodesErr := r.Knowledge(record.SubjectNodes, nil, present)
	if err := errors.Join(sizeErr, horizonErr, jobsErr, nodesErr); err != nil {
		return nil, err
	}
	config := a.writer.config
	check := fabricapi.Check{
		Name: checkName, Status: fabricapi.OK,
		Detail: fmt.Sprintf("The history in %s is writable and takes %.1f of %d MiB.", a.writer.db, float64(size.Used)/(1<<20), config.MaxSizeMiB),
	}
	if known := jobs.Known.Without(span.Of(0, horizon)); known.Overlaps(present.Now.Span()) {
		check.Detail += " It is known since " + known[len(known)-1].Since.Time().Format(time.RFC3339) + "."
	}
	switch {
	case size.Used > config.maxSize():
		check.Status, check.Fix = fabricapi.Failed, "Raise `max_size_mib` (chart: `persistence.size`)."
		check.Detail += " Open holdings and present inventories fill it, so new ones are lost."
		return []fabricapi.Check{check}, nil
	case horizon > present.Now.Add(-config.Retention):
		check.Status, check.Fix = fabricapi.Warning, "Raise `max_size_mib` (chart: `persistence.size`) if there is room, or lower `retention`."
		check.Detail += " Runs were removed before the end of `retention`."
	}
	checks := []fabricapi.Check{check}
	if len(jobs.Troubled) == 0 && !jobs.Known.Overlaps(present.Now.Span()) {
		checks = append(checks, fabricapi.Check{
			Name: checkName, Status: fabricapi.Warning, Detail: "Holders are not known, as no sender of jobs has been heard from.",
			Fix: "See that a receiver of jobs and `lifecycle` come before this exporter, or that the senders reach this collector.",
		})
	}
	for _, source := range slices.Concat(jobs.Troubled, nodes.Troubled) {
		checks = append(checks, checkSource(source, present))
	}
	return checks, nil
}

// checkSource only warns of a source that has just begun, and of one of nodes, without which the holders are still known.
func checkSource(source coverage.TroubledSource, present coverage.Present) fabricapi.Check {
	unknown := "Holders"
	if source.Subject == record.SubjectNodes {
		unknown = "Ports and cables"
	}
	check := fabricapi.Check{
		Name: checkName, Status: fabricapi.Warning,
		Detail: fmt.Sprintf("%s are not known since %s, as %s.", unknown, source.Since.Time().Format(time.RFC3339), questions.Describe(source)),
		Fix:    "See the other checks of the collector that watches them.",
	}
	switch source.Trouble {
	case coverage.Silent:
		check.Fix = "See that it runs and can send, that its clock is right, and that `holdings` is on in its `lifecycle`. If it is gone for good, this ends after `retention`."
	case coverage.RecordsMissing:
		check.Fix = "All that is open must be sent again. " + fixMissing + ". If it comes back, see that no processor after `lifecycle` drops records."
	default:
	}
	lasts := present.Now >= max(source.Since, present.Started).Add(record.CoverageLifetime)
	if source.Subject == record.SubjectJobs && lasts && source.Heard > present.Now.Add(-longGone) {
		check.Status = fabricapi.Failed
	}
	return check
}
