package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"path/filepath"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// measureUnderLimit runs the collector in a cgroup, as the kubelet does. It fails if the kernel kills the collector.
func (b *bench) measureUnderLimit(ctx context.Context) (err error) {
	group, err := lab.NewCgroup(filepath.Base(b.dir))
	defer func() { err = errors.Join(err, group.Remove()) }()
	if err != nil {
		return fmt.Errorf("making a cgroup: %w", err)
	}
	own, err := lab.FindCheckout()
	if err != nil {
		return err
	}
	log.Printf("Writing %d pods and %d nodes", b.jobs()*podsPerJob, b.nodes)
	// A page counts against the cgroup that first reads it, so a binary that is already cached would cost the collector nothing.
	if err := errors.Join(group.LimitMemory(b.memoryLimit<<20), b.putJobs(ctx, 0, b.jobs()), b.putNodes(ctx, 0, b.nodes),
		dropFromPageCache(cmp.Or(b.collector, own.Path(lab.CollectorBinary)))); err != nil {
		return err
	}
	t, err := b.startTrial(ctx, plan{jobs: b.jobs(), nodes: b.nodes, cgroup: group})
	if err != nil {
		return err
	}
	defer t.close()
	used, err := t.usageOnceKnown(ctx, b.jobs())
	if err != nil {
		return err
	}
	stored, err := folderSize(t.collector.StorageDir())
	if err != nil {
		return err
	}
	b.table.add(fmt.Sprintf("%d pods and %d nodes under a limit of %d MiB", b.jobs()*podsPerJob, b.nodes, b.memoryLimit),
		fmt.Sprintf("delivered after %s; %s of CPU; peak RSS %s; %s on the volume", seconds(t.took), seconds(used.cpu), mib(used.peak), mib(stored)), "not killed")

	for i, fault := range []struct {
		name  string
		cause func() error
	}{
		{"a restart", func() error { used = usage{}; return errors.Join(t.collector.Terminate(), t.collector.Start(ctx)) }},
		{"a restart of the API server", func() error { b.cluster.StopAPIServer(); return b.cluster.StartAPIServer(ctx) }},
	} {
		calls, began, jobs := t.cv.Counts().Calls, time.Now(), b.jobs()+i+1
		anonymous := samplePeak(ctx, func() float64 { return anonymousMemory(t.collector.Process) })
		// A job that is new shows when the collector has caught up.
		if err := errors.Join(fault.cause(), b.putGang(ctx, fmt.Sprint("after-fault-", i), 1, 0, 1)); err != nil {
			return err
		}
		if err := t.waitFor(ctx, jobs, b.nodes); err != nil {
			return err
		}
		took, before := time.Since(began), used
		if used, err = t.usageOnceKnown(ctx, jobs); err != nil {
			return err
		}
		b.table.add("The same over "+fault.name, fmt.Sprintf("caught up after %s; %s of CPU; %d calls; peak RSS %s, of which %s anonymous",
			seconds(took), seconds(used.above(before).cpu), t.cv.Counts().Calls-calls-1, mib(used.peak), mib(anonymous())), "not killed; no calls")
	}
	return nil
}
