package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/trainingpod"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

const gaugesNamespace = "gauges"

// podsPerNode gives each of a node's VFs to a pod.
const podsPerNode = pfsPerNode * vfsPerPF / trainingpod.NICs

func (b *bench) measureGauges(ctx context.Context) error {
	log.Printf("Writing %d pods for the gauges", b.gauges)
	nodes := max(b.gauges/podsPerNode, 1)
	if err := errors.Join(b.putNodes(ctx, 0, nodes), b.putJobsOn(ctx, gaugesNamespace, 0, b.gauges/podsPerJob, func(pod int) int { return pod / podsPerNode })); err != nil {
		return err
	}
	if err := b.scrapeExample(ctx, nodes, "The Prometheus example", trainingpod.NICs); err != nil {
		return err
	}
	if err := b.scrapeExample(ctx, nodes, "The same with every gauge", trainingpod.NICs, "receivers::node_state::metrics::fabric.node.nic.info::enabled: true"); err != nil {
		return err
	}
	return b.scrapeExample(ctx, nodes, "The same without the jobs' NICs", 0, "receivers::k8s_job::metrics::fabric.job.nic.info::enabled: false")
}

// scrapeExample runs the Prometheus example for over a minute, so that node_state collects twice.
func (b *bench) scrapeExample(ctx context.Context, nodes int, title string, nicsPerPod int, overrides ...string) error {
	const scrapes, interval = 5, 15 * time.Second
	checkout, findErr := lab.FindCheckout()
	port, portErr := lab.ReservePort(ctx)
	if err := errors.Join(findErr, portErr); err != nil {
		return err
	}
	defer port.Release()
	began := time.Now()
	t, err := b.launchTrial(ctx, plan{
		jobs: b.gauges / podsPerJob, jobsIn: gaugesNamespace, nodes: nodes, config: checkout.Path("examples/prometheus/collector.yaml"),
		overrides: append(overrides, "exporters::prometheus::endpoint: "+port.Address()),
	})
	if err != nil {
		return err
	}
	defer t.close()
	var series int
	scrape := func() error {
		page, err := lab.Get(ctx, "http://"+port.Address()+"/metrics")
		series = bytes.Count(page, []byte("\nfabric_"))
		if held, ports := bytes.Count(page, []byte("\nfabric_job_nic_info")), bytes.Count(page, []byte("\nfabric_job_port_info")); err == nil &&
			(held < b.gauges/podsPerJob*podsPerJob*nicsPerPod || ports < b.gauges/podsPerJob*podsPerJob/podsPerNode*pfsPerNode) {
			return errors.Join(fmt.Errorf("only %d NICs and %d ports of jobs", held, ports), sleep(ctx, time.Second))
		}
		return err
	}
	if err := await(ctx, t.collector.Process, scrape); err != nil {
		return err
	}
	took := time.Since(began)
	var costliest time.Duration
	for range scrapes {
		before, beforeErr := usageOf(t.collector.Process)
		err := errors.Join(beforeErr, sleep(ctx, interval), scrape())
		if t.used, _ = usageOf(t.collector.Process); err != nil {
			return err
		}
		costliest = max(costliest, t.used.cpu-before.cpu)
	}
	b.table.add(fmt.Sprintf("%s, %d pods on %d nodes", title, b.gauges, nodes),
		fmt.Sprintf("%d series after %s; peak RSS %s; up to %s of CPU in %s with a scrape", series, seconds(took), mib(t.used.peak), seconds(costliest), interval),
		"400 MiB; as soon as the lists are in")
	return nil
}
