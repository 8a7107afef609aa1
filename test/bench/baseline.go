package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// measureBaseline has an earlier collector and this one take in the same pods, each with its own shipped configuration.
func (b *bench) measureBaseline(ctx context.Context) error {
	if b.baseline == "" {
		return nil
	}
	earlier, err := builtCheckout(ctx, b.baseline)
	if err != nil {
		return fmt.Errorf("-baseline %s: %w", b.baseline, err)
	}
	if err := b.startCluster(ctx); err != nil {
		return err
	}
	pods := b.jobs() * podsPerJob
	log.Printf("Writing %d pods", pods)
	if err := b.putJobs(ctx, 0, b.jobs()); err != nil {
		return err
	}
	const theirs, ours = 0, 1
	own, err := lab.FindCheckout()
	if err != nil {
		return err
	}
	var plans [2]plan
	for side, checkout := range [2]lab.Checkout{theirs: earlier, ours: own} {
		plans[side] = plan{jobs: b.jobs(), binary: checkout.Path(lab.CollectorBinary), config: checkout.Path(lab.CollectorConfig)}
		if err := dropFromPageCache(plans[side].binary); err != nil {
			return err
		}
	}
	// Neither should be the one to meet an API server that has just been filled, or to be read from the disk.
	for _, p := range plans {
		if _, err := b.runTrial(ctx, p); err != nil {
			return err
		}
	}
	var cpu [2][]time.Duration
	var peak [2][]float64
	for round := range b.rounds {
		for _, side := range [2]int{round % 2, 1 - round%2} {
			used, err := b.runUntilKnown(ctx, plans[side])
			if err != nil {
				return err
			}
			log.Printf("Round %d, %s: %s of CPU, %s", round+1, [2]string{theirs: "the baseline", ours: "this collector"}[side], seconds(used.cpu), mib(used.peak))
			cpu[side], peak[side] = append(cpu[side], used.cpu), append(peak[side], used.peak)
		}
	}
	b.table.add(fmt.Sprintf("CPU for %d pods, beside the baseline: medians of %d", pods, b.rounds), compare(cpu[ours], cpu[theirs], seconds), "+15% at 20,000")
	b.table.add("Peak RSS of the same", compare(peak[ours], peak[theirs], mib), "+15% at 20,000")
	return nil
}

// dropFromPageCache has both programs read from the disk alike. The kernel maps up to 10 MiB more of one that has just been written.
func dropFromPageCache(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED), file.Close())
}

// runUntilKnown is runTrial that also waits for the history, whose work may begin after CloudVision has all.
func (b *bench) runUntilKnown(ctx context.Context, p plan) (usage, error) {
	t, err := b.startTrial(ctx, p)
	if err != nil {
		return usage{}, err
	}
	defer t.close()
	return t.usageOnceKnown(ctx, p.jobs)
}

// usageOnceKnown waits until the history has all the jobs and knows the present, and the collector is at rest.
func (t *trial) usageOnceKnown(ctx context.Context, jobs int) (usage, error) {
	for {
		all, err := t.collector.API().Jobs(ctx, fabricapi.Query{Limit: 1})
		if err != nil {
			return usage{}, err
		}
		// This takes a second or more, so the questions add next to nothing to the CPU time.
		used, err := usageAtRest(ctx, t.collector.Process)
		if err != nil || all.Known && len(all.Runs)+all.Omitted == jobs {
			return used, err
		}
	}
}

func compare[T time.Duration | float64](ours, theirs []T, format func(T) string) string {
	spread := func(all []T) string {
		return fmt.Sprintf("%s (%s to %s)", format(median(all)), format(slices.Min(all)), format(slices.Max(all)))
	}
	return fmt.Sprintf("%s: %s against %s", percentMore(median(ours), median(theirs)), spread(ours), spread(theirs))
}
