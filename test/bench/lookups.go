package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

const lookUps = 100

// lookUp asks about a time at which the pod ran, and fails unless the answer is known and right.
type lookUp func(ctx context.Context, api fabricapi.History, pod pastPod, at time.Time) error

// measureLookUps asks each question about pods from all of the past.
func (b *bench) measureLookUps(ctx context.Context, h history, p past, database string) error {
	random := rand.New(rand.NewPCG(1, 1))
	for _, question := range []struct {
		name string
		ask  lookUp
	}{
		{"who, by MAC", whoHeld(1, func(pod pastPod) string { return pod.nic(0).MAC.String() })},
		{"who, by a free VF", whoHeldAFreeVF},
		{"who, by IP address", whoHeld(1, func(pod pastPod) string { return pod.nic(0).IPs[0].String() })},
		{"who, by pod", whoHeld(railsPerNode, pastPod.name)},
		{"who, by node", whoHeld(railsPerNode, func(pod pastPod) string { return pastNodeName(pod.node) })},
		{"who, by switch port", whoHeld(1, func(pod pastPod) string { return pastLeaf(pod.node, 0) + ":" + pastPort(pod.node) })},
		{"who, by switch", p.whoWasOnTheSwitch},
		{"impact, of a switch", p.askImpact},
		{"job", p.askJob},
		{"jobs", p.askJobs},
	} {
		took, cpu, err := h.time(lookUps, func() error {
			pod := p.pod(random.IntN(p.jobs), random.IntN(podsPerJob))
			if err := question.ask(ctx, h.API(), pod, pod.start.Add(p.roundLength()/2)); err != nil {
				return fmt.Errorf("%s, on %s, about %s: %w", question.name, h.engine, pod.name(), err)
			}
			return nil
		})
		if err != nil {
			return err
		}
		b.table.add(fmt.Sprintf("%s, on %s: median and slowest of %d; mean CPU", question.name, database, lookUps),
			milliseconds(median(took))+", "+milliseconds(slices.Max(took))+"; "+milliseconds(cpu), "100 ms")
	}
	return nil
}

// time gives how long each of the calls took, and their mean CPU time.
func (h history) time(calls int, call func() error) (took []time.Duration, cpu time.Duration, err error) {
	before, err := h.usage()
	for len(took) < calls && err == nil {
		began := time.Now()
		err = call()
		took = append(took, time.Since(began))
	}
	after, usageErr := h.usage()
	return took, after.above(before).cpu / time.Duration(calls), errors.Join(err, usageErr)
}

func verdict(moment fabricapi.Moment, right bool, answer any) error {
	switch {
	case !moment.Known:
		return fmt.Errorf("the time is not known: %+v", moment)
	case !right:
		return fmt.Errorf("the answer is wrong: %.2000s", fmt.Sprintf("%+v", answer))
	}
	return nil
}

// heldBy reports whether the holdings have the pod's first NIC, with all its details.
func heldBy(pod pastPod, holdings []fabricapi.Holding) bool {
	nic, vf, name := pod.nic(0), pastVF(pod.node, 0, pod.vf()), pod.name()
	return slices.ContainsFunc(holdings, func(h fabricapi.Holding) bool {
		return h.Pod == name && h.Node == pastNodeName(pod.node) && h.MAC == nic.MAC.String() && h.Network == nic.Network &&
			slices.Equal(h.IPs, []string{nic.IPs[0].String()}) && h.PCIAddress == nic.PCIAddress && h.RDMADevice == nic.RDMADevice &&
			h.NIC == vf.Name && h.Switch == pastLeaf(pod.node, 0)+".dc.example" && h.SwitchPort == pastPort(pod.node) &&
			h.From.Equal(pod.start) && h.Until.Equal(pod.end) && !h.Inferred && !h.Approximate
	})
}

// whoHeld is for a thing that only the pod held, with so many NICs.
func whoHeld(nics int, thing func(pastPod) string) lookUp {
	return func(ctx context.Context, api fabricapi.History, pod pastPod, at time.Time) error {
		answer, err := api.Who(ctx, fabricapi.Query{Name: thing(pod), At: at})
		if err != nil {
			return err
		}
		holders := answer.Holders
		return verdict(answer.Moment,
			len(holders) == 1 && holders[0].Name == jobName(pod.job) && len(holders[0].Holdings) == nics && heldBy(pod, holders[0].Holdings), answer)
	}
}

func whoHeldAFreeVF(ctx context.Context, api fabricapi.History, pod pastPod, at time.Time) error {
	free := pastVF(pod.node, 0, (pod.vf()+1)%vfsPerRail)
	answer, err := api.Who(ctx, fabricapi.Query{Name: pastNodeName(pod.node) + "/" + free.Name, At: at})
	if err != nil {
		return err
	}
	return verdict(answer.Moment, len(answer.Holders) == 0, answer)
}

func (p past) whoWasOnTheSwitch(ctx context.Context, api fabricapi.History, pod pastPod, at time.Time) error {
	answer, err := api.Who(ctx, fabricapi.Query{Name: pastLeaf(pod.node, 0), At: at})
	if err != nil {
		return err
	}
	return verdict(answer.Moment, len(answer.Holders) == len(p.jobsUnder(pod.job, pod.node)) &&
		slices.ContainsFunc(answer.Holders, func(h fabricapi.Holder) bool { return h.Name == jobName(pod.job) && heldBy(pod, h.Holdings) }), answer)
}

func (p past) askImpact(ctx context.Context, api fabricapi.History, pod pastPod, at time.Time) error {
	answer, err := api.Impact(ctx, fabricapi.Query{Things: []string{pastLeaf(pod.node, 0)}, At: at})
	if err != nil {
		return err
	}
	return verdict(answer.Moment, len(answer.Jobs) == len(p.jobsUnder(pod.job, pod.node)) && answer.Jobs[0].Ports == nicsPerJob, answer)
}

func (p past) askJob(ctx context.Context, api fabricapi.History, pod pastPod, at time.Time) error {
	answer, err := api.Job(ctx, fabricapi.Query{Name: jobName(pod.job), At: at})
	if err != nil {
		return err
	}
	nodes := make([]int, podsPerJob)
	for i := range nodes {
		nodes[i] = p.pod(pod.job, i).node
	}
	return verdict(answer.Moment, len(answer.Holdings) == nicsPerJob && heldBy(pod, answer.Holdings) &&
		len(answer.Neighbors)+answer.NeighborsOmitted == len(p.jobsUnder(pod.job, nodes...))-1, answer)
}

func (p past) askJobs(ctx context.Context, api fabricapi.History, pod pastPod, at time.Time) error {
	answer, err := api.Jobs(ctx, fabricapi.Query{At: at, Limit: p.jobsInRound()})
	if err != nil {
		return err
	}
	name := jobName(pod.job)
	listed := slices.ContainsFunc(answer.Runs, func(r fabricapi.Run) bool { return r.Name == name && r.NICs == nicsPerJob })
	return verdict(answer.Moment, len(answer.Runs)+answer.Omitted == p.jobsBeside(pod.job) && (listed || answer.Omitted > 0), answer)
}
