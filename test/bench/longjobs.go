package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/trainingpod"
)

const (
	nicDetails = "receivers::k8s_job::nic_details: true"
	// longJobSize is how many pods run at a time, and changes how many of them are replaced, one by one.
	longJobSize = 8
	changes     = 24
)

func (b *bench) measureLongJobs(ctx context.Context) error {
	for _, c := range []struct {
		name, title string
		past        int
		deleted     bool
		overrides   []string
	}{
		{name: "keeps", title: "One pod's change in a job that keeps %d succeeded pods", past: b.past * 3 / 4},
		{name: "had", title: "The same with nic_details, in a job that has had %d pods", past: b.past, deleted: true, overrides: []string{nicDetails}},
	} {
		log.Printf(c.title, c.past)
		fresh, freshErr := b.changeCost(ctx, c.name+"-few", 0, c.deleted, c.overrides)
		long, err := b.changeCost(ctx, c.name+"-many", c.past, c.deleted, c.overrides)
		if err := errors.Join(freshErr, err); err != nil {
			return err
		}
		b.table.add(fmt.Sprintf(c.title, c.past), fmt.Sprintf("%.1f ms of CPU, %s a new job's; %.0f KiB written, %s",
			long.cpu.Seconds()*1000, times(long.cpu, fresh.cpu), long.written/1024, times(long.written, fresh.written)), "3×")
	}
	return nil
}

// changeCost gives what it costs that one pod succeeds and the next runs, in a job of which so many pods have succeeded before.
func (b *bench) changeCost(ctx context.Context, name string, past int, deleted bool, overrides []string) (usage, error) {
	succeeded := func(i int) object {
		pod := trainingpod.Running(place(name, name, i), b.seeder.created)
		pod.Status.Phase = corev1.PodSucceeded
		return pod
	}
	if err := errors.Join(b.putGang(ctx, name, longJobSize, 0, 0), b.putGang(ctx, name, longJobSize, past, past+longJobSize), b.putPods(ctx, 0, past, succeeded)); err != nil {
		return usage{}, err
	}
	t, err := b.startTrial(ctx, plan{jobs: 1, jobsIn: name, overrides: overrides})
	if err != nil {
		return usage{}, err
	}
	defer t.close()
	if deleted {
		err = b.seeder.delete(ctx, "pods", 0, past, succeeded)
	}
	before, restErr := usageAtRest(ctx, t.collector.Process)
	for i := past; i < past+changes && err == nil; i++ {
		err = errors.Join(b.seeder.put(ctx, "pods", i, i+1, succeeded), b.putGang(ctx, name, longJobSize, i+longJobSize, i+longJobSize+1), sleep(ctx, 400*time.Millisecond))
	}
	after, afterErr := usageAtRest(ctx, t.collector.Process)
	used := after.above(before)
	return usage{cpu: used.cpu / changes, written: used.written / changes}, errors.Join(err, restErr, afterErr)
}

// measureTenant has a job's pods claim as many NICs, with as long details, as the receiver takes.
func (b *bench) measureTenant(ctx context.Context) error {
	const name, pods, rewrites = "tenant", 96, 8
	if err := b.putGang(ctx, name, pods, 0, pods); err != nil {
		return err
	}
	t, err := b.startTrial(ctx, plan{jobs: 1, jobsIn: name, overrides: []string{nicDetails}})
	if err != nil {
		return err
	}
	defer t.close()
	for round := range rewrites {
		for i := 0; i < pods && err == nil; i++ {
			err = b.seeder.put(ctx, "pods", i, i+1, func(int) object {
				pod := trainingpod.Running(place(name, name, i), b.seeder.created)
				pod.Annotations["k8s.v1.cni.cncf.io/network-status"] = largestStatus(round, i)
				return pod
			})
		}
		if _, restErr := usageAtRest(ctx, t.collector.Process); err != nil || restErr != nil {
			return errors.Join(err, restErr)
		}
	}
	used, err := usageOf(t.collector.Process)
	warned := strings.Contains(t.collector.Log(), "over_limit")
	restarted, _, restartErr := t.restart(ctx, func() error { return nil })
	b.table.add(fmt.Sprintf("A tenant rewrites the NICs of %d pods %d times, with nic_details", pods, rewrites),
		fmt.Sprintf("peak RSS %s, and %s after a restart; warned: %t", mib(used.peak), mib(restarted.peak), warned), "bounded, with a warning")
	return errors.Join(err, restartErr)
}

func largestStatus(round, pod int) string {
	entries := make([]string, 256)
	for nic := range entries {
		ips := make([]string, 12)
		for i := range ips {
			ips[i] = fmt.Sprintf(`"2001:db8:%04x:%04x:1111:2222:%04x:%04x"`, 0x1000+round, 0x1000+pod, 0x1000+nic, 0x1000+i)
		}
		entries[nic] = fmt.Sprintf(`{"name":"rail","interface":%q,"mac":"0a:00:00:%02x:%02x:%02x","ips":[%s],"device-info":{"pci":{"pci-address":%[1]q,"rdma-device":%[1]q}}}`,
			fmt.Sprintf("%0120d%02x%02x%02x", 0, round, pod, nic), round, pod, nic, strings.Join(ips, ","))
	}
	return "[" + strings.Join(entries, ",") + "]"
}
