package main

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

const slurmPolls = 9

// onSlurm moves the shipped configuration to Slurm. The played slurmrestd sets the pace of the polls, and may keep one waiting.
const onSlurm = `
receivers::slurm_job: {endpoint: %q, collection_interval: 1s, timeout: 1h}
service::pipelines::logs::receivers: [slurm_job]`

func (b *bench) measureSlurm(ctx context.Context) (err error) {
	jobs, nodes := b.slurmJobs, b.slurmJobs/2
	log.Printf("Playing a slurmrestd with %d jobs on %d nodes", jobs, nodes)
	played, err := newSlurmrestd(jobs, nodes)
	if err != nil {
		return err
	}
	server := httptest.NewServer(played)
	defer server.Close()

	t := &trial{}
	if t.cv, err = lab.StartCloudVision(cvsim.Options{Latency: cloudVisionLatency, NoCallLog: true}); err != nil {
		return err
	}
	defer t.close()
	if t.collector, err = lab.NewCollector(ctx, lab.CollectorOptions{
		Binary: b.collector, Overrides: []string{fmt.Sprintf(onSlurm, server.URL)}, Env: []string{b.goMemLimit()},
		NoKubernetes: true, NoEvents: true, Endpoint: t.cv.URL, CAFile: t.cv.CAFile, Token: t.cv.Token, Location: lab.Location,
	}); err != nil {
		return err
	}
	began := time.Now()
	if err := t.collector.Start(ctx); err != nil {
		return err
	}
	if err := played.poll(ctx, t.collector.Process); err != nil {
		return err
	}
	if err := t.waitFor(ctx, jobs, 0); err != nil {
		return err
	}
	t.took = time.Since(began)
	if t.used, err = usageAtRest(ctx, t.collector.Process); err != nil {
		return err
	}
	b.table.add(fmt.Sprintf("Cold start with %d Slurm jobs on %d nodes, in answers of %s", jobs, nodes, mib(float64(len(played.answers["jobs"])+len(played.answers["nodes"])))),
		fmt.Sprintf("all reported after %s; %s of CPU; peak RSS %s", seconds(t.took), seconds(t.used.cpu), mib(t.used.peak)), "")
	return b.measurePolls(ctx, t, played)
}

// measurePolls fails unless each poll is a complete list, and sends no job on.
func (b *bench) measurePolls(ctx context.Context, t *trial, played *slurmrestd) error {
	began, calls := time.Now(), t.cv.Counts()
	first, err := t.collector.Metrics(ctx)
	if err != nil {
		return err
	}
	var (
		cpu       []time.Duration
		allocated []float64
	)
	last, used := first, t.used
	for range slurmPolls {
		metricsBefore, usedBefore := last, used
		if err := played.poll(ctx, t.collector.Process); err != nil {
			return err
		}
		if used, err = usageAtRest(ctx, t.collector.Process); err != nil {
			return err
		}
		if last, err = t.collector.Metrics(ctx); err != nil {
			return err
		}
		cpu = append(cpu, used.above(usedBefore).cpu)
		allocated = append(allocated, rise(metricsBefore, last, "otelcol_process_runtime_total_alloc_bytes"))
	}
	if complete := rise(first, last, "otelcol_receiver_slurm_job_polls", "result", "ok"); complete != slurmPolls {
		return fmt.Errorf("%.0f of %d polls gave a complete list:\n%s", complete, slurmPolls, t.collector.Log())
	}
	// The receiver sends a watermark after each poll, and when the last has aged.
	records, watermarks := rise(first, last, "otelcol_receiver_accepted_log_records"), slurmPolls+1+int(time.Since(began)/record.CoverageInterval)
	if records < 1 || records > float64(watermarks) || t.cv.Counts() != calls {
		return fmt.Errorf("polls that changed nothing sent %.0f records, where 1 to %d watermarks were due; CloudVision went from %+v to %+v",
			records, watermarks, calls, t.cv.Counts())
	}
	b.table.add(fmt.Sprintf("CPU for a poll that changes nothing: median and most of %d", slurmPolls), seconds(median(cpu))+", "+seconds(slices.Max(cpu)), "1 s")
	b.table.add("Memory that such a poll allocates: median and most", mib(median(allocated))+", "+mib(slices.Max(allocated)), "50 MiB")
	b.table.add("Peak RSS that those polls add", mib(used.above(t.used).peak), "50 MiB")
	b.table.add("Records that those polls send the processor", fmt.Sprintf("%.0f, and no call to CloudVision", records), "only watermarks")
	return nil
}

// rise takes a counter as lab.Metrics.Sum does.
func rise(before, after lab.Metrics, name string, labels ...string) float64 {
	return after.Sum(name, labels...) - before.Sum(name, labels...)
}
