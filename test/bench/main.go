// Command bench measures the built collector against a real API server, beside a bare informer.
// docs/performance.md explains the method. It reads /proc, and so needs Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

type options struct {
	pods, nodes, bystanders, gang, updates, rounds int
	finished, past, namespaces, gauges, holdings   int
	changes, slurmJobs, memoryLimit                int
	only, baseline                                 string
	collector                                      string
	engines                                        []engine
	packagedEtcd                                   bool
	storm, timeout                                 time.Duration
}

func main() {
	o := options{engines: []engine{sqlite, postgreSQL}}
	flag.IntVar(&o.pods, "pods", 20_000, "pods in jobs of 16")
	flag.IntVar(&o.nodes, "nodes", 5_000, "nodes with 8 PFs of 8 VFs; 0 leaves them out")
	flag.IntVar(&o.bystanders, "bystanders", 100_000, "pods that belong to no job; 0 leaves them out")
	flag.IntVar(&o.gang, "gang", 2_048, "pods of the one big job; 0 leaves it out")
	flag.IntVar(&o.updates, "updates", 10_000, "pod updates that change nothing; 0 leaves them out")
	flag.IntVar(&o.finished, "finished", 7*24*3600, "finished jobs in the stored state")
	flag.IntVar(&o.past, "past", 16_000, "pods that a long job has had")
	flag.IntVar(&o.namespaces, "namespaces", 200, "listed namespaces")
	flag.IntVar(&o.gauges, "gauges", 5_000, "pods under the Prometheus example")
	flag.IntVar(&o.holdings, "holdings", 10_000_000, "NICs that the jobs in the history have held")
	flag.IntVar(&o.changes, "changes", 10_000, "pods that one run in the history has replaced")
	flag.IntVar(&o.slurmJobs, "slurm-jobs", 10_000, "running jobs that slurmrestd lists, on half as many nodes")
	flag.Func("engine", "keep the history only in this: sqlite or postgresql", o.chooseEngine)
	flag.StringVar(&o.baseline, "baseline", "dd088c7", "the collector to compare with: a git revision, or the folder of a checkout that is built; empty leaves it out")
	flag.StringVar(&o.only, "only", "", "the stages to run, with commas between them: size, finished, long-jobs, tenant, namespaces, gauges, history, ports, storm, changes, standby, slurm, baseline, limit; if empty, all but limit, which needs root")
	flag.IntVar(&o.rounds, "rounds", 3, "how often to take in the pods; the median is shown")
	flag.IntVar(&o.memoryLimit, "memory-limit", 1024, "the collector's limit in MiB, which gives its GOMEMLIMIT; the default is that of deploy/")
	flag.StringVar(&o.collector, "collector", "", "the binary to measure, if not the checkout's own")
	flag.BoolVar(&o.packagedEtcd, "packaged-etcd", false, "use the tests' etcd, on which lists may not stream, in place of building a current one")
	flag.DurationVar(&o.storm, "storm", 3*time.Minute, "how long every port is in trouble before diagnose is asked")
	flag.DurationVar(&o.timeout, "timeout", 2*time.Hour, "give up after this long")
	floor := flag.Bool("floor", false, "be the bare informer; the benchmark starts itself with this")
	flag.Parse()

	log.SetFlags(log.Ltime)
	if err := run(o, *floor); err != nil {
		log.Fatal(err)
	}
}

func run(o options, floor bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if floor {
		return runFloor(ctx)
	}
	if o.pods < 10*podsPerJob {
		return fmt.Errorf("-pods must be at least %d, so that a tenth is still a job", 10*podsPerJob)
	}
	if o.rounds < 1 {
		return errors.New("-rounds must be at least 1")
	}
	if o.holdings < 10*nicsPerJob || o.changes < 10 {
		return fmt.Errorf("-holdings must be at least %d and -changes at least 10, so that each has a tenth", 10*nicsPerJob)
	}
	if o.slurmJobs < 4 || o.slurmJobs%4 != 0 {
		return errors.New("-slurm-jobs must be a multiple of 4, as so many share each pair of nodes")
	}
	ctx, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()
	var results table
	defer results.print(os.Stdout)
	// Each that needs a cluster has its own.
	for _, stage := range []struct {
		name  string
		steps []func(*bench, context.Context) error
	}{
		{"size", steps((*bench).startCluster, (*bench).measureIdle, (*bench).measurePods, (*bench).measureNodes, (*bench).measureGang, (*bench).measureBystanders)},
		{"finished", steps((*bench).startCluster, (*bench).measureFinished)},
		{"long-jobs", steps((*bench).startCluster, (*bench).measureLongJobs)},
		{"tenant", steps((*bench).startCluster, (*bench).measureTenant)},
		{"namespaces", steps((*bench).startCluster, (*bench).measureNamespaces)},
		{"gauges", steps((*bench).startCluster, (*bench).measureGauges)},
		{"history", steps((*bench).measureHistory)},
		{"ports", steps((*bench).measurePorts)},
		{"storm", steps((*bench).startCluster, (*bench).measureStorm)},
		{"changes", steps((*bench).measureChanges)},
		{"standby", steps((*bench).startCluster, (*bench).measureStandby)},
		{"slurm", steps((*bench).measureSlurm)},
		{"baseline", steps((*bench).measureBaseline)},
		{"limit", steps((*bench).startCluster, (*bench).measureUnderLimit)},
	} {
		if named := slices.Contains(strings.Split(o.only, ","), stage.name); !named && (o.only != "" || stage.name == "limit") {
			continue
		}
		b, err := newBench(o, &results)
		if err != nil {
			return err
		}
		for i := 0; i < len(stage.steps) && err == nil; i++ {
			err = stage.steps[i](b, ctx)
		}
		if b.close(); err != nil {
			return err
		}
	}
	if len(results.rows) == 0 {
		return fmt.Errorf("-only %s names no stage", o.only)
	}
	return nil
}

func steps(all ...func(*bench, context.Context) error) []func(*bench, context.Context) error {
	return all
}
