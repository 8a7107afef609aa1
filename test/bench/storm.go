package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi/client"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/simnic"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/trainingpod"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

const stormJob = "largest"

// agents is the agent's monitor for every node, on played NICs.
type agents struct {
	running errgroup.Group
	ports   []*simnic.NIC

	mu sync.Mutex
	// writes has the times of each node's reports.
	writes [][]time.Time
}

// measureStorm has every port of every node flap, retransmit and be paused, under one large job and many small ones.
func (b *bench) measureStorm(ctx context.Context) error {
	size := min(b.gang, b.nodes)
	if size == 0 {
		return nil
	}
	b.cabled = true
	log.Printf("Writing %d nodes and %d pods", b.nodes, b.pods)
	if err := errors.Join(b.putNodes(ctx, 0, b.nodes), b.putJobs(ctx, 0, b.jobs())); err != nil {
		return err
	}
	t, err := b.startTrial(ctx, plan{jobs: b.jobs(), nodes: b.nodes})
	if err != nil {
		return err
	}
	defer t.close()
	agentsCtx, stopAgents := context.WithCancel(ctx)
	a := b.startAgents(agentsCtx)
	defer func() {
		stopAgents()
		_ = a.running.Wait() // An agent that did not run leaves its ports out of the answer.
	}()
	if err := errors.Join(b.putStormJob(ctx, size), t.waitFor(ctx, b.jobs()+1, b.nodes)); err != nil {
		return err
	}
	calm, err := usageAtRest(ctx, t.collector.Process)
	if err != nil {
		return err
	}

	log.Printf("A storm of %s", b.storm)
	began, anonymous := time.Now(), samplePeak(ctx, func() float64 { return anonymousMemory(t.collector.Process) })
	a.running.Go(func() error { return a.storm(agentsCtx) })
	if err := errors.Join(sleep(ctx, b.storm), awaitSuspects(ctx, t, size*pfsPerNode)); err != nil {
		return err
	}
	// The collector's load varies, so the questions are spread over a third of the storm's length.
	const questions = 12
	var took []time.Duration
	for next := time.Now(); len(took) < questions; next = next.Add(b.storm / 3 / questions) {
		if err := sleep(ctx, time.Until(next)); err != nil {
			return err
		}
		asked := time.Now()
		if answer, err := t.collector.Fabricctl(ctx, "diagnose", stormJob); err != nil || !strings.Contains(answer, "1. The switch") {
			return errors.Join(err, errors.New("diagnose answers: "+answer))
		}
		took = append(took, time.Since(asked))
	}
	used, err := usageOf(t.collector.Process)
	lasted := time.Since(began)
	writes, shortest := a.writesSince(began)
	b.table.add(fmt.Sprintf("A storm of %d episodes on %d nodes: writes; the shortest time between two of a node", 3*len(a.ports), b.nodes),
		fmt.Sprintf("%.0f a second; %s", float64(writes)/lasted.Seconds(), seconds(shortest)), "one a minute for each node")
	b.table.add(fmt.Sprintf("The collector in that storm, with %d pods: peak RSS; CPU", b.jobs()*podsPerJob+size),
		fmt.Sprintf("%s (%s before it), of which %s anonymous; %.0f%% of a core", mib(used.peak), mib(calm.peak), mib(anonymous()), 100*used.above(calm).cpu.Seconds()/lasted.Seconds()), "512 MiB")
	b.table.add(fmt.Sprintf("diagnose, on %d ports in that storm: median and slowest of %d", size*pfsPerNode, len(took)),
		milliseconds(median(took))+", "+milliseconds(slices.Max(took)), "1 s")
	return err
}

// putStormJob has a pod on each of the first nodes, with other addresses than the small jobs' pods.
func (b *bench) putStormJob(ctx context.Context, size int) error {
	now, first := time.Now(), (b.pods/clusterSize+1)*clusterSize
	if err := b.seeder.put(ctx, "jobs", 0, 1, func(int) object { return trainingpod.Job(stormJob, stormJob, int32(size), now) }); err != nil {
		return err
	}
	return b.putPods(ctx, first, first+size, func(i int) object { return trainingpod.Running(place(stormJob, stormJob, i), now) })
}

// startAgents spreads their starts over one interval.
func (b *bench) startAgents(ctx context.Context) *agents {
	a, began := &agents{writes: make([][]time.Time, b.nodes)}, time.Now()
	for i := range b.nodes {
		node := simnic.NewNode()
		for pf := range pfsPerNode {
			a.ports = append(a.ports, node.Add(fmt.Sprint("rail", pf), simnic.MLX5()))
		}
		time.Sleep(time.Until(began.Add(porthealth.SampleInterval * time.Duration(i) / time.Duration(b.nodes))))
		a.running.Go(func() error {
			return lab.WatchPorts(ctx, node, func(ctx context.Context, report *porthealth.Report) error {
				if report.Stopped {
					return nil
				}
				a.mu.Lock()
				a.writes[i] = append(a.writes[i], time.Now())
				a.mu.Unlock()
				health, err := lab.NewPortHealth(nodesNamespace, nodeName(i), report)
				if err != nil {
					return err
				}
				return b.seeder.put(ctx, porthealth.Group+"/"+porthealth.Resource, 0, 1, func(int) object { return health })
			})
		})
	}
	return a
}

func (a *agents) storm(ctx context.Context) error {
	for {
		for _, port := range a.ports {
			port.Count(simnic.LinkLosses, 1)
			port.Count(simnic.Retransmits, 5_000)
			port.Count(simnic.PausedMicroseconds, 2_000_000)
		}
		if err := sleep(ctx, 5*time.Second); err != nil {
			return err
		}
	}
}

func (a *agents) writesSince(since time.Time) (count int, shortest time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	shortest = time.Hour
	for _, times := range a.writes {
		for i := 1; i < len(times); i++ {
			if times[i].After(since) {
				count, shortest = count+1, min(shortest, times[i].Sub(times[i-1]))
			}
		}
	}
	return count, shortest
}

// awaitSuspects returns once every leaf of the job is one.
func awaitSuspects(ctx context.Context, t *trial, ports int) error {
	return t.collector.WaitFor(ctx, func(ctx context.Context) error {
		answer, err := client.Client{Server: t.collector.APIURL()}.Diagnose(ctx, fabricapi.Query{Names: []string{stormJob}, Limit: 1})
		if err != nil {
			return err
		}
		job, leaves := answer.Jobs[0], (ports/pfsPerNode+nodesPerLeaf-1)/nodesPerLeaf*pfsPerNode
		if suspects := len(job.Suspects) + job.SuspectsOmitted; job.Ports != ports || suspects != leaves || job.CleanPorts > 0 {
			return fmt.Errorf("%d of its %d ports are clean, and it has %d suspects and %d leaves", job.CleanPorts, job.Ports, suspects, leaves)
		}
		return nil
	})
}
