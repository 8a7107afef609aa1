package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi/client"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

const (
	nodesInAPost, jobsInAPost = 10, 100
	// baselineJobs is enough for the memory of a collector that keeps nothing to level off.
	baselineJobs = 5_000
	lookUps      = 100
)

func (b *bench) measureHistory(ctx context.Context) error {
	p := newPast(b.nodes, b.holdings)
	var without usage
	if err := b.withGateway(ctx, "debug", func(g gateway) (err error) {
		if err = p.send(ctx, g, min(p.jobs, baselineJobs), func() error { return nil }); err == nil {
			without, err = usageOf(g.Process)
		}
		return err
	}); err != nil {
		return err
	}
	return b.withGateway(ctx, "debug, job_history", func(g gateway) error {
		log.Printf("Sending %d jobs on %d nodes", p.jobs, p.nodes)
		api := client.Client{Server: g.APIURL()}
		if err := p.send(ctx, g, p.jobs, func() error { return awaitHistory(ctx, g, api) }); err != nil {
			return err
		}
		filled, usageErr := usageOf(g.Process)
		size, sizeErr := folderSize(g.StorageDir())
		all, err := api.Jobs(ctx, fabricapi.Query{Since: p.began, Limit: 1})
		if err := errors.Join(usageErr, sizeErr, err); err != nil {
			return err
		}
		if kept := len(all.Runs) + all.Omitted; kept != p.jobs {
			return fmt.Errorf("the history has %d of %d jobs", kept, p.jobs)
		}
		b.table.add(fmt.Sprintf("A history of %d holdings: disk, and CPU to take it in", p.jobs*podsPerJob*railsPerNode),
			mib(size)+", "+seconds(filled.cpu), "1024 MiB at 10 million")
		if err := b.measureLookUps(ctx, g, api, p, "SQLite"); err != nil {
			return err
		}
		with, err := usageOf(g.Process)
		if err != nil {
			return err
		}
		b.table.add("Peak RSS with that history", fmt.Sprintf("%s, %s more than without", mib(with.peak), mib(with.peak-without.peak)), "48 MiB more")
		return b.measureImport(ctx, g, api, p)
	})
}

// measureImport moves the gateway's history to PostgreSQL, and asks it again there.
func (b *bench) measureImport(ctx context.Context, g gateway, api client.Client, p past) error {
	database, err := lab.StartPostgres(ctx)
	if err != nil {
		return err
	}
	defer database.Close()
	g.Options.Overrides = []string{fmt.Sprintf("exporters::job_history: {dsn: %q, max_size_mib: 4096}", database.DSN())}
	began := time.Now()
	if err := errors.Join(g.Terminate(), g.Start(ctx), awaitHistory(ctx, g, api)); err != nil {
		return err
	}
	took := time.Since(began)
	report, checkErr := api.Check(ctx)
	used, usageErr := usageOf(g.Process)
	if err := errors.Join(checkErr, usageErr); err != nil {
		return err
	}
	b.table.add("Its import into PostgreSQL: time, peak RSS", seconds(took)+", "+mib(used.peak), "")
	log.Print(report.Checks[0].Detail)
	return b.measureLookUps(ctx, g, api, p, "PostgreSQL")
}

// send posts all nodes at once, as after a start. It calls keepUp before and after each post of jobs, since a month's come in minutes.
func (p past) send(ctx context.Context, g gateway, jobs int, keepUp func() error) error {
	for first := 0; first < p.nodes; first += nodesInAPost {
		var events []record.Event
		for n := first; n < min(first+nodesInAPost, p.nodes); n++ {
			events = append(events, p.nodeRecord(n))
		}
		if err := g.post(ctx, events); err != nil {
			return err
		}
	}
	for first := 0; first < jobs; first += jobsInAPost {
		var events []record.Event
		for i := first; i < min(first+jobsInAPost, jobs); i++ {
			events = append(events, p.jobRecords(i)...)
		}
		if err := errors.Join(keepUp(), g.post(ctx, events)); err != nil {
			return err
		}
	}
	return keepUp()
}

// awaitHistory returns once no record waits to be written.
func awaitHistory(ctx context.Context, g gateway, api client.Client) error {
	return await(ctx, g.Process, func() error {
		present, err := api.Jobs(ctx, fabricapi.Query{Limit: 1})
		if err == nil && !present.Known {
			return errors.New("the history is behind")
		}
		return err
	})
}

// measureLookUps asks each question about jobs from all of the past, and fails if an answer lacks the job.
func (b *bench) measureLookUps(ctx context.Context, g gateway, api client.Client, p past, engine string) error {
	type lookUp func(job int, at time.Time) (found bool, err error)
	who := func(name func(node, job int) string) lookUp {
		return func(job int, at time.Time) (bool, error) {
			answer, err := api.Who(ctx, fabricapi.Query{Name: name(p.nodeOf(job, 0), job), At: at})
			return err == nil && slices.ContainsFunc(answer.Holders, func(h fabricapi.Holder) bool { return h.Name == jobName(job) }), err
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	for _, question := range []struct {
		name string
		ask  lookUp
	}{
		{"who, by MAC", who(func(node, job int) string { return pastMAC(node, 0, job%vfsPerRail).String() })},
		{"who, by node", who(func(node, _ int) string { return pastNodeName(node) })},
		{"who, by switch port", who(func(node, _ int) string { return pastLeaf(node, 0) + ":" + pastPort(node) })},
		{"who, by switch", who(func(node, _ int) string { return pastLeaf(node, 0) })},
		{"job", func(job int, at time.Time) (bool, error) {
			answer, err := api.Job(ctx, fabricapi.Query{Name: jobName(job), At: at})
			return err == nil && len(answer.Holdings) == podsPerJob*railsPerNode, err
		}},
		{"jobs", func(job int, at time.Time) (bool, error) {
			answer, err := api.Jobs(ctx, fabricapi.Query{At: at, Limit: p.jobsInRound()})
			return err == nil && slices.ContainsFunc(answer.Runs, func(r fabricapi.Run) bool { return r.Name == jobName(job) }), err
		}},
	} {
		before, beforeErr := usageOf(g.Process)
		took := make([]time.Duration, lookUps)
		for i := range took {
			job, began := random.IntN(p.jobs), time.Now()
			if found, err := question.ask(job, p.startOf(job).Add(p.roundLength()/2)); !found {
				return errors.Join(fmt.Errorf("the answer to %q lacks %s", question.name, jobName(job)), err)
			}
			took[i] = time.Since(began)
		}
		after, afterErr := usageOf(g.Process)
		if err := errors.Join(beforeErr, afterErr); err != nil {
			return err
		}
		slices.Sort(took)
		b.table.add(fmt.Sprintf("%s, on %s: median and slowest of %d; mean CPU", question.name, engine, lookUps),
			milliseconds(took[lookUps/2])+", "+milliseconds(took[lookUps-1])+"; "+milliseconds(after.above(before).cpu/lookUps), "100 ms")
	}
	return nil
}

func folderSize(path string) (bytes float64, err error) {
	files, err := os.ReadDir(path)
	for _, file := range files {
		info, err := file.Info()
		if err != nil {
			return 0, err
		}
		bytes += float64(info.Size())
	}
	return bytes, err
}
