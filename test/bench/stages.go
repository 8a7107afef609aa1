package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/trainingpod"
)

const linear = "at most 12× each"

func (b *bench) measureIdle(ctx context.Context) (err error) {
	if b.idle, err = b.runTrial(ctx, plan{}); err == nil {
		b.table.add("Idle: peak RSS, CPU to start", mib(b.idle.peak)+", "+seconds(b.idle.cpu), "")
	}
	return err
}

func (b *bench) jobs() int { return b.pods / podsPerJob }

func (b *bench) measurePods(ctx context.Context) error {
	jobs, pods := b.jobs(), b.jobs()*podsPerJob
	log.Printf("Writing %d pods", pods)
	if err := b.putJobs(ctx, 0, jobs/10); err != nil {
		return err
	}
	tenth, err := b.runTrial(ctx, plan{jobs: jobs / 10})
	if err != nil {
		return err
	}
	if err := b.putJobs(ctx, jobs/10, jobs); err != nil {
		return err
	}
	// This one goes first, so that the floor is not the one to meet an API server that has just been filled.
	paged, err := b.runTrial(ctx, plan{jobs: jobs, paged: true})
	if err != nil {
		return err
	}
	floor, floorTook, err := b.startFloor(ctx, pods)
	if err != nil {
		return err
	}
	defer floor.Kill()
	floorUsed, err := usageAtRest(ctx, floor)
	if err != nil {
		return err
	}
	t, err := b.startTrial(ctx, plan{jobs: jobs})
	if err != nil {
		return err
	}
	defer t.close()

	b.table.add(fmt.Sprintf("Peak RSS, %d pods", pods), fmt.Sprintf("%s (floor %s)", mib(t.used.peak), mib(floorUsed.peak)), "145 MiB at 20,000")
	b.table.add("The same with paged lists", fmt.Sprintf("%s, %s", mib(paged.peak), times(paged.peak, t.used.peak)), "1.5×")
	b.table.add("CPU to take them in", fmt.Sprintf("%s, %s the floor's %s", seconds(t.used.cpu), times(t.used.cpu, floorUsed.cpu), seconds(floorUsed.cpu)), "2×")
	b.table.add(fmt.Sprintf("Cold start until %d jobs are in CloudVision", jobs),
		fmt.Sprintf("%s, %s after the floor's sync", seconds(t.took), seconds(t.took-floorTook)), "5 s after, at 1,250")
	b.table.add("Ten times the pods and jobs", growth(t.used.above(b.idle), tenth.above(b.idle)), linear)
	return b.measureUpdates(ctx, t, floor)
}

// measureUpdates has the collector and the floor receive the same updates at the same time.
func (b *bench) measureUpdates(ctx context.Context, t *trial, floor *lab.Process) error {
	if b.updates == 0 {
		return nil
	}
	ours, oursErr := usageOf(t.collector.Process)
	theirs, theirsErr := usageOf(floor)
	written, writtenErr := t.lastWrite()
	if err := errors.Join(oursErr, theirsErr, writtenErr); err != nil {
		return err
	}
	calls, pods := t.cv.Counts().Calls, b.jobs()*podsPerJob
	if err := b.seeder.put(ctx, "pods", 0, b.updates, func(i int) object {
		pod := b.trainingPod(i % pods)
		pod.Labels["step"], pod.Status.ContainerStatuses[0].Ready = fmt.Sprint(i), i%2 == 0
		return pod
	}); err != nil {
		return err
	}
	oursAfter, oursErr := usageAtRest(ctx, t.collector.Process)
	theirsAfter, theirsErr := usageAtRest(ctx, floor)
	writtenAfter, writtenErr := t.lastWrite()
	if err := errors.Join(oursErr, theirsErr, writtenErr); err != nil {
		return err
	}
	each, floorEach := oursAfter.above(ours).cpu/time.Duration(b.updates), theirsAfter.above(theirs).cpu/time.Duration(b.updates)
	b.table.add("CPU for a pod update that changes nothing",
		fmt.Sprintf("%d µs, %s the floor's %d µs", each.Microseconds(), times(each, floorEach), floorEach.Microseconds()), "1.5×")
	b.table.add("Calls and disk writes for those updates",
		fmt.Sprintf("%d calls; written: %t", t.cv.Counts().Calls-calls, writtenAfter.After(written)), "none")
	return nil
}

func (b *bench) measureNodes(ctx context.Context) error {
	if b.nodes > 0 {
		log.Printf("Writing %d nodes", b.nodes)
		var used [2]usage
		for i, span := range [][2]int{{0, b.nodes / 10}, {b.nodes / 10, b.nodes}} {
			err := b.putNodes(ctx, span[0], span[1])
			if err == nil {
				used[i], err = b.runTrial(ctx, plan{nodes: span[1], jobsIn: emptyNamespace})
			}
			if err != nil {
				return err
			}
		}
		b.table.add(fmt.Sprintf("Ten times the nodes, to %d", b.nodes), growth(used[1].above(b.idle), used[0].above(b.idle)), linear)
	}
	return b.measureWhole(ctx)
}

func (b *bench) measureWhole(ctx context.Context) error {
	whole := plan{jobs: b.jobs(), nodes: b.nodes}
	t, err := b.startTrial(ctx, whole)
	if err != nil {
		return err
	}
	defer t.close()
	b.table.add(fmt.Sprintf("Peak RSS, %d pods and %d nodes", b.jobs()*podsPerJob, b.nodes),
		fmt.Sprintf("%s, after %s and %s of CPU", mib(t.used.peak), seconds(t.took), seconds(t.used.cpu)), "512 MiB at 150,000 and 5,000")

	calls := t.cv.Counts().Calls
	if err := errors.Join(t.collector.Terminate(), t.collector.Start(ctx)); err != nil {
		return err
	}
	// A job that is new shows when the restarted collector has caught up.
	if err := b.putGang(ctx, "after-restart", 1, 0, 1); err != nil {
		return err
	}
	if err := t.waitFor(ctx, whole.jobs+1, whole.nodes); err != nil {
		return err
	}
	restarted, err := usageAtRest(ctx, t.collector.Process)
	if err != nil {
		return err
	}
	b.table.add("A restart with nothing changed", fmt.Sprintf("%d calls; peak RSS %s", t.cv.Counts().Calls-calls-1, mib(restarted.peak)), "no calls")
	t.collector.Kill()

	whole.jobs, whole.paged = whole.jobs+1, true
	paged, err := b.runTrial(ctx, whole)
	if err == nil {
		b.table.add("Peak RSS of those pods and nodes with paged lists", fmt.Sprintf("%s, %s", mib(paged.peak), times(paged.peak, t.used.peak)), "1.5×")
	}
	return err
}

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

func (b *bench) measureBystanders(ctx context.Context) error {
	if b.bystanders == 0 {
		return nil
	}
	const namespace = "web"
	log.Printf("Writing %d pods of no job", b.bystanders)
	// The one job among them shows when the collector has seen them all.
	if err := b.putGang(ctx, namespace, 1, 0, 1); err != nil {
		return err
	}
	without, err := b.runTrial(ctx, plan{jobs: 1, jobsIn: namespace})
	if err != nil {
		return err
	}
	if err := b.putPods(ctx, 0, b.bystanders, func(i int) object {
		return trainingpod.Bystander(place(namespace, fmt.Sprint("frontend-", i/podsPerJob), i), b.seeder.created)
	}); err != nil {
		return err
	}
	with, err := b.runTrial(ctx, plan{jobs: 1, jobsIn: namespace})
	if err == nil {
		b.table.add(fmt.Sprintf("Peak RSS for each of %d pods of no job", b.bystanders),
			fmt.Sprintf("%.2f KiB", with.above(without).peak/1024/float64(b.bystanders)), "0.5 KiB")
	}
	return err
}
