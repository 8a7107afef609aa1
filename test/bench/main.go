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
	"syscall"
	"time"
)

type options struct {
	pods, nodes, bystanders, gang, updates, rounds int
	collector, memoryLimit                         string
	packagedEtcd                                   bool
	timeout                                        time.Duration
}

func main() {
	var o options
	flag.IntVar(&o.pods, "pods", 20_000, "pods in jobs of 16")
	flag.IntVar(&o.nodes, "nodes", 5_000, "nodes with 8 PFs of 8 VFs; 0 leaves them out")
	flag.IntVar(&o.bystanders, "bystanders", 100_000, "pods that belong to no job; 0 leaves them out")
	flag.IntVar(&o.gang, "gang", 2_048, "pods of the one big job; 0 leaves it out")
	flag.IntVar(&o.updates, "updates", 10_000, "pod updates that change nothing; 0 leaves them out")
	flag.IntVar(&o.rounds, "rounds", 3, "how often to take in the pods; the round with the median CPU ratio is shown")
	flag.StringVar(&o.memoryLimit, "gomemlimit", "320MiB", "the collector's GOMEMLIMIT; the default is that of deploy/")
	flag.StringVar(&o.collector, "collector", "", "the binary to measure, if not the checkout's own")
	flag.BoolVar(&o.packagedEtcd, "packaged-etcd", false, "use the tests' etcd, on which lists may not stream, in place of building a current one")
	flag.DurationVar(&o.timeout, "timeout", time.Hour, "give up after this long")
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
	ctx, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()
	b, err := newBench(ctx, o)
	if err != nil {
		return err
	}
	defer b.close()
	defer b.table.print(os.Stdout)
	for _, stage := range []func(context.Context) error{b.measureIdle, b.measurePods, b.measureNodes, b.measureGang, b.measureBystanders} {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return nil
}
