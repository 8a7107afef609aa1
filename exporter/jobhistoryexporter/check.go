package jobhistoryexporter

import (
	"context"
	"fmt"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

const (
	checkName      = "history"
	fixUnconfirmed = "Run `fabricctl resend` against the collector that reports it, or have a tenant's allocation posted again."
	fixSize        = "Raise `max_size_mib` if there is room, or lower `retention`."
)

// Check implements fabricapi.Checker.
func (h *history) Check(ctx context.Context) []fabricapi.Check {
	lostSince, err := h.health.state()
	if err == nil && !h.db.isOpen() {
		return []fabricapi.Check{{
			Name: checkName, Status: fabricapi.Warning, Detail: fmt.Sprintf("The history in %s is still being opened, or imported.", h.db.engine),
			Fix: "Wait until this is ok. An import takes up to some minutes.",
		}}
	}
	var checks []fabricapi.Check
	if err != nil {
		err = fmt.Errorf("cannot write the history in %s: %w", h.db.engine, err)
	} else {
		checks, err = ask(ctx, h, fabricapi.Query{}, func(q *question) ([]fabricapi.Check, error) { return h.check(q, lostSince) })
	}
	if err != nil {
		return []fabricapi.Check{{Name: checkName, Status: fabricapi.Failed, Detail: err.Error(), Fix: h.db.engine.fix() + "."}}
	}
	return checks
}

func (h *history) check(q *question, lostSince instant) ([]fabricapi.Check, error) {
	used, _, err := h.db.engine.size(q.txn)
	if err != nil {
		return nil, err
	}
	var (
		horizon     instant
		unconfirmed int
	)
	if _, err := q.row("SELECT removed_until, (SELECT COUNT(*) FROM unconfirmed) FROM horizon").into(&horizon, &unconfirmed); err != nil {
		return nil, err
	}
	check := fabricapi.Check{
		Name: checkName, Status: fabricapi.OK,
		Detail: fmt.Sprintf("The history in %s is writable and takes %.1f of %d MiB.", h.db.engine, float64(used)/(1<<20), h.config.MaxSizeMiB),
	}
	if q.moment.Known {
		check.Detail += " It is known since " + q.moment.KnownSince.Format(time.RFC3339) + "."
	}
	switch {
	case used > h.config.maxSize():
		check.Status, check.Fix = fabricapi.Failed, "Raise `max_size_mib`."
		check.Detail += " Open runs and present inventories fill it, so new ones are lost."
	case lostSince != forever || !q.moment.Known:
		check.Status, check.Fix = fabricapi.Warning, "It catches up by itself. If this recurs, give it a faster volume or database."
		check.Detail += " Records are waiting or were lost, so the present is not known."
	case horizon > now().add(-h.config.Retention):
		check.Status, check.Fix = fabricapi.Warning, fixSize
		check.Detail += " Runs were removed before the end of `retention`."
	}
	checks := []fabricapi.Check{check}
	if file := h.db.engine.leftBehind(); file != "" {
		checks = append(checks, fabricapi.Check{
			Name: checkName, Status: fabricapi.Failed, Detail: file + " was not imported, as the schema had records before.",
			Fix: "Drop the schema to have the file imported in its place, or set `directory` to \"\" to do without the file.",
		})
	}
	if unconfirmed > 0 {
		checks = append(checks, fabricapi.Check{
			Name: checkName, Status: fabricapi.Warning, Fix: fixUnconfirmed,
			Detail: fmt.Sprintf("No record has confirmed %s since a gap in the history, which may have held a finish.", fabricapi.Count(unconfirmed, "open run")),
		})
	}
	return checks, nil
}
