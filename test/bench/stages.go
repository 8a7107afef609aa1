package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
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
	pagesBefore, err := b.podLists(ctx)
	if err != nil {
		return err
	}
	intakes := make([]intake, b.rounds)
	for i := range intakes {
		if intakes[i], err = b.measureIntake(ctx, i == len(intakes)-1); err != nil {
			return err
		}
	}
	slices.SortFunc(intakes, func(x, y intake) int { return cmp.Compare(x.ratio(), y.ratio()) })
	median := intakes[len(intakes)/2]
	how := "streamed"
	if pages, err := b.podLists(ctx); err != nil {
		return err
	} else if pages > pagesBefore {
		how = "paged, as the server cannot stream"
	}

	b.table.add(fmt.Sprintf("Peak RSS, %d pods, %s", pods, how), fmt.Sprintf("%s (floor %s)", mib(median.used.peak), mib(median.floorUsed.peak)), "145 MiB at 20,000")
	b.table.add("The same with paged lists", fmt.Sprintf("%s, %s", mib(paged.peak), times(paged.peak, median.used.peak)), "1.5×")
	b.table.add("CPU to take them in", fmt.Sprintf("%s, %.2f× the floor's %s (rounds: %.2f× to %.2f×)",
		seconds(median.used.cpu), median.ratio(), seconds(median.floorUsed.cpu), intakes[0].ratio(), intakes[len(intakes)-1].ratio()), "1.5× at 20,000")
	b.table.add(fmt.Sprintf("Cold start until %d jobs are in CloudVision", jobs),
		fmt.Sprintf("%s, %s after the floor's sync", seconds(median.took), seconds(median.took-median.floorTook)), "5 s after, at 1,250")
	b.table.add("Ten times the pods and jobs", growth(median.used.above(b.idle), tenth.above(b.idle)), linear)
	return nil
}

// intake is one round of the floor, and then the collector, taking in the same pods.
type intake struct {
	used, floorUsed usage
	took, floorTook time.Duration
}

func (i intake) ratio() float64 { return float64(i.used.cpu) / float64(i.floorUsed.cpu) }

func (b *bench) measureIntake(ctx context.Context, thenUpdates bool) (intake, error) {
	floor, floorTook, err := b.startFloor(ctx, b.jobs()*podsPerJob)
	if err != nil {
		return intake{}, err
	}
	defer floor.Kill()
	floorUsed, err := usageAtRest(ctx, floor)
	if err != nil {
		return intake{}, err
	}
	t, err := b.startTrial(ctx, plan{jobs: b.jobs()})
	if err != nil {
		return intake{}, err
	}
	defer t.close()
	if thenUpdates {
		err = b.measureUpdates(ctx, t, floor)
	}
	return intake{used: t.used, floorUsed: floorUsed, took: t.took, floorTook: floorTook}, err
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
		pod := b.trainingPod(jobsNamespace, i%pods)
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
	b.table.add("Calls and disk writes for those updates", fmt.Sprintf("%d calls; state written: %t; %.0f KiB written in all",
		t.cv.Counts().Calls-calls, writtenAfter.After(written), oursAfter.above(ours).written/1024), "no call, no state")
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
	anonymous := samplePeak(ctx, func() float64 { return anonymousMemory(t.collector.Process) })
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
	b.table.add("A restart with nothing changed", fmt.Sprintf("%d calls; peak RSS %s, of which %s anonymous", t.cv.Counts().Calls-calls-1, mib(restarted.peak), mib(anonymous())), "no calls; 384 MiB at 150,000 and 5,000")
	t.collector.Kill()

	whole.jobs, whole.paged = whole.jobs+1, true
	paged, err := b.runTrial(ctx, whole)
	if err == nil {
		b.table.add("Peak RSS of those pods and nodes with paged lists", fmt.Sprintf("%s, %s", mib(paged.peak), times(paged.peak, t.used.peak)), "1.5×")
	}
	return err
}
