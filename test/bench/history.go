package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

const (
	// jobsToLevelOff is enough for the memory of a collector that keeps nothing to level off.
	jobsToLevelOff = 5_000
	linearCPU      = "at most 12×"
)

func (b *bench) measureHistory(ctx context.Context) error {
	var without usage
	if err := b.withGateway(ctx, "debug", nil, func(g gateway) (err error) {
		p := newPast(b.nodes, b.holdings)
		f := newFeed(g, p.began)
		if err = errors.Join(p.sendNodes(ctx, f), p.sendJobs(ctx, f, min(p.jobs, jobsToLevelOff))); err == nil {
			without, err = usageOf(g.Process)
		}
		return err
	}); err != nil {
		return err
	}
	for _, e := range b.engines {
		tenth, err := b.liveThrough(ctx, e, b.holdings/10, func(history, past) error { return nil })
		if err != nil {
			return err
		}
		full, err := b.liveThrough(ctx, e, b.holdings, func(h history, p past) error { return b.measureFilled(ctx, h, p, without) })
		if err != nil {
			return err
		}
		b.table.add(fmt.Sprintf("Ten times the holdings, on %s: CPU to take them in", e), full.intake.against(tenth.intake, "starts and finishes"), linearCPU)
		b.table.add(fmt.Sprintf("Ten times the holdings, on %s: CPU to remove the older half", e), full.removal.against(tenth.removal, "jobs"), linearCPU)
	}
	return nil
}

// historyCost leaves out the nodes, which are the same at every size.
type historyCost struct{ intake, removal work }

// work is the CPU time that so many items took.
type work struct {
	cpu   time.Duration
	items int
}

// against scales the ratio to just ten times the items. Jobs end in whole rounds, so ten times the jobs are not quite ten times the work.
func (w work) against(tenth work, items string) string {
	return fmt.Sprintf("%s (%s for %d %s, %s for %d)", times(10*w.cpu.Seconds()*float64(tenth.items), tenth.cpu.Seconds()*float64(w.items)),
		seconds(tenth.cpu), tenth.items, items, seconds(w.cpu), w.items)
}

// liveThrough fills a new history, has it used, and then removes half of it.
func (b *bench) liveThrough(ctx context.Context, e engine, holdings int, use func(history, past) error) (cost historyCost, err error) {
	err = b.withHistory(ctx, e, func(h history) (err error) {
		p := newPast(b.nodes, holdings)
		log.Printf("Sending %d jobs on %d nodes to %s", p.jobs, p.nodes, e)
		if cost.intake, err = h.fill(ctx, p); err != nil {
			return err
		}
		if err := use(h, p); err != nil {
			return err
		}
		cost.removal, err = h.removeOlderHalf(ctx, p)
		return err
	})
	return cost, err
}

func (h history) fill(ctx context.Context, p past) (work, error) {
	f := newFeed(h.gateway, p.began)
	if err := p.sendNodes(ctx, f); err != nil {
		return work{}, err
	}
	before, err := h.usage()
	if err := errors.Join(err, p.sendJobs(ctx, f, p.jobs)); err != nil {
		return work{}, err
	}
	after, err := h.usage()
	return work{after.above(before).cpu, 2*p.jobs - p.jobsBeside(p.jobs-1)}, errors.Join(err, h.expectJobs(ctx, p, p.jobs))
}

// removeOlderHalf shortens the retention, which removes rows as a full history does, and leaves a number of jobs that can be checked.
func (h history) removeOlderHalf(ctx context.Context, p past) (work, error) {
	idle, err := h.restart(ctx)
	if err != nil {
		return work{}, err
	}
	firstKept := p.roundOf(p.jobs/2) * p.jobsInRound()
	retention := time.Since(p.startOf(firstKept).Add(p.roundLength() / 2))
	used, err := h.restart(ctx, fmt.Sprint("exporters::job_history::retention: ", retention))
	return work{used.above(idle).cpu, firstKept}, errors.Join(err, h.expectJobs(ctx, p, p.jobs-firstKept))
}

func (h history) expectJobs(ctx context.Context, p past, want int) error {
	all, err := h.API().Jobs(ctx, fabricapi.Query{Since: p.began, Limit: 1})
	if err == nil && len(all.Runs)+all.Omitted != want {
		return fmt.Errorf("the history on %s has %d jobs, and should have %d", h.engine, len(all.Runs)+all.Omitted, want)
	}
	return err
}

func (b *bench) measureFilled(ctx context.Context, h history, p past, without usage) error {
	size, sizeErr := h.size(ctx)
	report, checkErr := h.API().Check(ctx)
	if err := errors.Join(sizeErr, checkErr); err != nil {
		return err
	}
	log.Print(report.Checks[0].Detail)
	b.table.add(fmt.Sprintf("Disk for %d holdings and %d nodes, on %s", p.jobs*nicsPerJob, p.nodes, h.engine), mib(size), "1024 MiB at 10 million")
	if err := b.measureLookUps(ctx, h, p, string(h.engine)); err != nil {
		return err
	}
	if h.engine == postgreSQL {
		if err := h.awaitAutovacuum(ctx); err != nil {
			return err
		}
		if err := b.measureLookUps(ctx, h, p, "PostgreSQL, once autovacuum has caught up"); err != nil {
			return err
		}
	}
	with, err := h.usage()
	if err != nil {
		return err
	}
	b.table.add(fmt.Sprintf("Peak RSS with that history, on %s", h.engine), fmt.Sprintf("%s, %s more than without", mib(with.peak), mib(with.peak-without.peak)), "48 MiB more")
	if err := b.measureWideQuestion(ctx, h, p); err != nil || h.engine != sqlite {
		return err
	}
	return b.measureImport(ctx, h, p)
}

// measureWideQuestion restarts the collector, since the peak of the intake would hide the question's.
func (b *bench) measureWideQuestion(ctx context.Context, h history, p past) error {
	before, err := h.restart(ctx)
	if err != nil {
		return err
	}
	began := time.Now()
	all, err := h.API().Jobs(ctx, fabricapi.Query{Since: began.Add(-720 * time.Hour), Limit: math.MaxInt32})
	took := time.Since(began)
	after, usageErr := h.usage()
	if err := errors.Join(err, usageErr); err != nil {
		return err
	}
	if len(all.Runs) != min(p.jobs, fabricapi.MaxRuns) || len(all.Runs)+all.Omitted != p.jobs {
		return fmt.Errorf("of %d jobs, the history on %s lists %d and omits %d", p.jobs, h.engine, len(all.Runs), all.Omitted)
	}
	b.table.add(fmt.Sprintf("jobs --since 720h with a huge limit, of %d runs on %s: peak RSS; time", p.jobs, h.engine),
		fmt.Sprintf("%s, %s more than before; %s", mib(after.peak), mib(after.above(before).peak), milliseconds(took)), "bounded")
	return nil
}

// measureImport copies a history from SQLite to PostgreSQL. The file stays as it is.
func (b *bench) measureImport(ctx context.Context, h history, p past) (err error) {
	if h.database, err = lab.StartPostgres(ctx); err != nil {
		return err
	}
	defer h.database.Close()
	h.engine, h.Options.Overrides = postgreSQL, h.overrides()
	began := time.Now()
	if err := errors.Join(h.Terminate(), h.Start(ctx)); err != nil {
		return err
	}
	if err := await(ctx, h.Process, func() error { return h.expectJobs(ctx, p, p.jobs) }); err != nil {
		return err
	}
	took := time.Since(began)
	used, usageErr := h.usage()
	size, sizeErr := h.size(ctx)
	if err := errors.Join(usageErr, sizeErr, h.Terminate()); err != nil {
		return err
	}
	b.table.add("Its import into PostgreSQL: time, peak RSS, disk", seconds(took)+", "+mib(used.peak)+", "+mib(size), "")
	return nil
}
