package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

const (
	changeInterval = 5 * time.Second
	changeLookUps  = 20
)

// changeCost is the CPU time of asking for a run: at a time when it ran, and after its end, which lists all that it ever held.
type changeCost struct{ running, ended time.Duration }

func (b *bench) measureChanges(ctx context.Context) error {
	for _, e := range b.engines {
		tenth, err := b.askLongRun(ctx, e, b.changes/10)
		if err != nil {
			return err
		}
		full, err := b.askLongRun(ctx, e, b.changes)
		if err != nil {
			return err
		}
		measure := fmt.Sprintf("Ten times a run's changes, to %d, on %s: CPU for job", b.changes, e)
		b.table.add(measure+" while it ran", cpuGrowth(full.running, tenth.running), linearCPU)
		b.table.add(measure+" after its end", cpuGrowth(full.ended, tenth.ended), linearCPU)
	}
	return nil
}

func (b *bench) askLongRun(ctx context.Context, e engine, changes int) (cost changeCost, err error) {
	err = b.withHistory(ctx, e, func(h history) error {
		log.Printf("Sending a run with %d changes to %s", changes, e)
		p := newPast(2*podsPerJob, nicsPerJob)
		f := newFeed(h.gateway, p.began)
		if err := p.sendNodes(ctx, f); err != nil {
			return err
		}
		end, err := p.sendLongRun(ctx, f, changes)
		if err != nil {
			return err
		}
		ask := func(at time.Time, holdings int) (time.Duration, error) {
			_, cpu, err := h.time(changeLookUps, func() error {
				answer, err := h.API().Job(ctx, fabricapi.Query{Name: jobName(0), At: at})
				if err != nil {
					return err
				}
				// The start and the end are changes too.
				return verdict(answer.Moment, len(answer.Changes)+answer.ChangesOmitted == changes+2 && len(answer.Holdings) == min(holdings, fabricapi.MaxHoldings), answer)
			})
			return cpu, err
		}
		var runningErr, endedErr error
		cost.running, runningErr = ask(end.Add(-time.Second), nicsPerJob)
		cost.ended, endedErr = ask(end.Add(time.Second), nicsPerJob+changes*railsPerNode)
		return errors.Join(runningErr, endedErr)
	})
	return cost, err
}

// sendLongRun has each change replace the run's oldest pod by one on another node.
func (p past) sendLongRun(ctx context.Context, f *feed, changes int) (end time.Time, err error) {
	start, pods := p.startOf(0), make([]pastPod, podsPerJob)
	for i := range pods {
		pods[i] = pastPod{index: i, node: i, start: start}
	}
	err = f.add(ctx, holdingsRecord(start, pods...), jobRecord(start, time.Time{}, pods))
	for i := 0; i < changes && err == nil; i++ {
		at, old := start.Add(time.Duration(i+1)*changeInterval), pods[0]
		next := pastPod{index: podsPerJob + i, node: (podsPerJob + i) % p.nodes, start: at}
		old.end, pods = at, append(pods[1:], next)
		err = f.add(ctx, holdingsRecord(at, old, next))
	}
	if err != nil {
		return end, err
	}
	end = start.Add(time.Duration(changes+1) * changeInterval)
	for i := range pods {
		pods[i].end = end
	}
	return end, errors.Join(f.add(ctx, holdingsRecord(end, pods...), jobRecord(start, end, pods)), f.flush(ctx, time.Now()))
}
