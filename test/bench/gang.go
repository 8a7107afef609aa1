package main

import (
	"context"
	"fmt"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/trainingpod"
)

// putGang makes the pods from first up to end run, in a job that has a namespace to itself.
func (b *bench) putGang(ctx context.Context, name string, size, first, end int) error {
	if first == 0 {
		if err := b.seeder.put(ctx, "jobs", 0, 1, func(int) object { return trainingpod.Job(name, name, int32(size), b.seeder.created) }); err != nil {
			return err
		}
	}
	return b.seeder.put(ctx, "pods", first, end, func(i int) object { return trainingpod.Running(place(name, name, i), b.seeder.created) })
}

// gangPace is how fast a gang's pods come up. At a fixed pace, snapshots at fixed intervals would cost the square of the size.
const gangPace = 10 * time.Millisecond

func (b *bench) measureGang(ctx context.Context) error {
	if b.gang == 0 {
		return nil
	}
	tenth, _, err := b.startGang(ctx, max(b.gang/10, 1))
	if err != nil {
		return err
	}
	full, result, err := b.startGang(ctx, b.gang)
	if err != nil {
		return err
	}
	b.table.add(fmt.Sprintf("One job of %d pods and %d NICs starting", b.gang, b.gang*trainingpod.NICs), result, "one call, within 1 s")
	b.table.add("Ten times the pods of that job", growth(full, tenth), linear)
	return nil
}

func (b *bench) startGang(ctx context.Context, size int) (usage, string, error) {
	name := fmt.Sprint("gang-", size)
	t, err := b.startTrial(ctx, plan{jobsIn: name})
	if err != nil {
		return usage{}, "", err
	}
	defer t.close()
	if err := b.putPods(ctx, 0, size, func(i int) object { return trainingpod.Pending(place(name, name, i), b.seeder.created) }); err != nil {
		return usage{}, "", err
	}
	var lastPod time.Time
	for i := range size {
		err := sleep(ctx, gangPace)
		if lastPod = time.Now(); err == nil {
			err = b.putGang(ctx, name, size, i, i+1)
		}
		if err != nil {
			return usage{}, "", err
		}
	}
	if err := t.waitFor(ctx, 1, 0); err != nil {
		return usage{}, "", err
	}
	latency := time.Since(lastPod)
	used, err := usageAtRest(ctx, t.collector.Process)
	job, _ := t.cv.Job(string(uidOf(name, name)))
	return used.above(t.used), fmt.Sprintf("%d call with %d NICs, %s after the last pod", t.cv.Counts().Calls, len(job.Interfaces), seconds(latency)), err
}
