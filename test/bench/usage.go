package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// usage is what a process has used since it began.
type usage struct {
	cpu time.Duration
	// peak is its highest resident memory, in bytes. That counts the pages of the binary and of the state files too.
	peak float64
	// written is the bytes that it has sent to the disk.
	written float64
}

func usageOf(process *lab.Process) (usage, error) {
	proc, err := procfs.NewProc(process.PID())
	if err != nil {
		return usage{}, err
	}
	status, err := proc.NewStatus()
	if err != nil {
		return usage{}, err
	}
	io, err := proc.IO()
	if err != nil {
		return usage{}, err
	}
	threads, err := procfs.AllThreads(proc.PID)
	if err != nil {
		return usage{}, err
	}
	// The scheduler counts nanoseconds, where stat counts hundredths of a second. Go's threads do not exit.
	used := usage{peak: float64(status.VmHWM), written: float64(io.WriteBytes)}
	for _, thread := range threads {
		stat, err := thread.Schedstat()
		if err != nil {
			return usage{}, err
		}
		used.cpu += time.Duration(stat.RunningNanoseconds)
	}
	return used, nil
}

// usageAtRest waits until the process has been all but idle for a second.
func usageAtRest(ctx context.Context, process *lab.Process) (usage, error) {
	return atRest(ctx, func() (usage, error) { return usageOf(process) })
}

func atRest(ctx context.Context, read func() (usage, error)) (usage, error) {
	before, err := read()
	for err == nil {
		if err = sleep(ctx, time.Second); err != nil {
			break
		}
		var after usage
		if after, err = read(); err == nil && after.cpu-before.cpu < 5*time.Millisecond {
			return after, nil
		}
		before = after
	}
	return usage{}, err
}

// cpuOfFamily adds up a process and its children, also those that have exited.
func cpuOfFamily(pid int) (time.Duration, error) {
	const tick = 10 * time.Millisecond
	all, err := procfs.AllProcs()
	var used time.Duration
	for _, proc := range all {
		stat, _ := proc.Stat() // A child that has gone counts in its parent.
		if stat.PID == pid {
			used += time.Duration(stat.CUTime+stat.CSTime) * tick
		}
		if stat.PID == pid || stat.PPID == pid {
			scheduled, _ := proc.Schedstat()
			used += time.Duration(scheduled.RunningNanoseconds)
		}
	}
	return used, err
}

func anonymousMemory(process *lab.Process) float64 {
	proc, _ := procfs.NewProc(process.PID())
	status, _ := proc.NewStatus() // A process that has gone has none.
	return float64(status.RssAnon)
}

func openSockets(process *lab.Process) (count float64) {
	proc, _ := procfs.NewProc(process.PID())
	targets, _ := proc.FileDescriptorTargets() // A process that has gone has none.
	for _, target := range targets {
		if strings.HasPrefix(target, "socket:") {
			count++
		}
	}
	return count
}

// samplePeak reads a value every 20 ms. The function that it returns ends that, and gives the highest.
func samplePeak(ctx context.Context, read func() float64) func() float64 {
	ctx, stop := context.WithCancel(ctx)
	result := make(chan float64, 1)
	go func() {
		peak := read()
		for sleep(ctx, 20*time.Millisecond) == nil {
			peak = max(peak, read())
		}
		result <- peak
	}()
	return func() float64 {
		stop()
		return <-result
	}
}

// await polls finely, so that it can time things, and for as long as ctx lasts.
func await(ctx context.Context, process *lab.Process, check func() error) error {
	for {
		err := check()
		switch {
		case err == nil:
			return nil
		case !process.Running():
			return fmt.Errorf("%w, and the process has exited:\n%s", err, process.Log())
		case sleep(ctx, 10*time.Millisecond) != nil:
			return errors.Join(err, ctx.Err())
		}
	}
}

func (u usage) above(base usage) usage {
	return usage{cpu: u.cpu - base.cpu, peak: u.peak - base.peak, written: u.written - base.written}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
