package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

func (b *bench) measureStandby(ctx context.Context) error {
	log.Printf("Writing %d pods", b.jobs()*podsPerJob)
	if err := b.putJobs(ctx, 0, b.jobs()); err != nil {
		return err
	}
	database, err := lab.StartPostgres(ctx)
	if err != nil {
		return err
	}
	defer database.Close()
	if err := b.measureColdStarts(ctx, database); err != nil {
		return err
	}
	return b.measureTakeovers(ctx, database)
}

// onPostgres gives a collector an empty state and history of its own.
func onPostgres(database *lab.Postgres, name string) []string {
	return []string{lab.OnPostgres(database.DSN(), ""), "extensions::postgres_storage::name: " + name}
}

func (b *bench) measureColdStarts(ctx context.Context, database *lab.Postgres) error {
	var onFiles, onDatabase []time.Duration
	var peak float64
	// The first of all meets an API server that has just been filled, and is not counted.
	for round := -1; round < b.rounds; round++ {
		files, err := b.startTrial(ctx, plan{jobs: b.jobs()})
		if err != nil {
			return err
		}
		if files.close(); round < 0 {
			continue
		}
		t, err := b.startTrial(ctx, plan{jobs: b.jobs(), overrides: onPostgres(database, fmt.Sprint("round-", round))})
		if err != nil {
			return err
		}
		t.close()
		onFiles, onDatabase, peak = append(onFiles, files.took), append(onDatabase, t.took), max(peak, t.used.peak)
	}
	b.table.add(fmt.Sprintf("Cold start on PostgreSQL until %d jobs are in CloudVision", b.jobs()),
		fmt.Sprintf("%s, %s the %s on files; peak RSS %s", seconds(median(onDatabase)), times(median(onDatabase), median(onFiles)), seconds(median(onFiles)), mib(peak)), "1.5×")
	return nil
}

func (b *bench) measureTakeovers(ctx context.Context, database *lab.Postgres) error {
	t, err := b.startTrial(ctx, plan{jobs: b.jobs(), overrides: onPostgres(database, "pair")})
	if err != nil {
		return err
	}
	defer t.close()
	for _, fault := range []struct {
		name, target string
		strike       func(*lab.Collector) error
	}{
		{"killed", "25 s", func(c *lab.Collector) error { c.Kill(); return nil }},
		{"frozen", "25 s", func(c *lab.Collector) error { c.Freeze(); return nil }},
		{"terminated", "10 s", (*lab.Collector).Terminate},
	} {
		result, err := b.takeOver(ctx, t, fault.name, fault.strike)
		if err != nil {
			return err
		}
		b.table.add("A takeover from a leader that is "+fault.name, result, fault.target+"; no other call")
	}
	return nil
}

// takeOver strikes the trial's collector with one call in flight, and leaves a standby in its place.
func (b *bench) takeOver(ctx context.Context, t *trial, name string, strike func(*lab.Collector) error) (string, error) {
	leader, before := t.collector, t.cv.Counts()
	standby, err := lab.NewCollector(ctx, leader.Options)
	if err != nil {
		return "", err
	}
	defer leader.Close()
	t.collector = standby
	if err := standby.Start(ctx); err != nil {
		return "", err
	}
	// A standby that has only just reached the database would wait longer.
	if err := sleep(ctx, 5*time.Second); err != nil {
		return "", err
	}
	t.cv.SetFault(cvsim.Hang())
	if err := b.putGang(ctx, name+"-in-flight", 1, 0, 1); err != nil {
		return "", err
	}
	if err := await(ctx, leader.Process, func() error {
		if t.cv.Counts().InFlight == 0 {
			return errors.New("no call is in flight")
		}
		return nil
	}); err != nil {
		return "", err
	}
	idle, err := usageOf(standby.Process)
	t.cv.ClearFaults()

	struck := time.Now()
	if err = errors.Join(err, strike(leader), t.waitFor(ctx, before.Jobs+1, 0)); err != nil {
		return "", err
	}
	firstCall := time.Since(struck)
	// A job that is new shows when the standby has listed the cluster.
	if err := errors.Join(b.putGang(ctx, name+"-new", 1, 0, 1), t.waitFor(ctx, before.Jobs+2, 0)); err != nil {
		return "", err
	}
	caughtUp := time.Since(struck)
	if _, err := usageAtRest(ctx, standby.Process); err != nil {
		return "", err
	}
	return fmt.Sprintf("the call in flight after %s, a new job after %s; %d other calls; the standby had %s",
		seconds(firstCall), seconds(caughtUp), t.cv.Counts().Applied-before.Applied-2, mib(idle.peak)), nil
}
