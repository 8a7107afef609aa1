// Command soak churns jobs and nodes on a real API server while it kills the built collector and
// breaks a simulated CloudVision. Then it checks that nothing was lost, is wrong, or kept growing.
// Run it with `make soak`; docs/guarantees.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"time"
)

type options struct {
	duration  time.Duration
	seed      uint64
	rate      float64
	retention time.Duration
	replicas  int
}

// Each actor has a random stream of its own, so that a seed gives the same plans however they interleave.
const (
	killStream = iota
	faultStream
	nodeStream
	firstJobStream
)

func (o options) random(stream int) *rand.Rand { return rand.New(rand.NewPCG(o.seed, uint64(stream))) }

func main() {
	var o options
	flag.DurationVar(&o.duration, "duration", 15*time.Minute, "how long to churn; the last third has no faults")
	flag.Uint64Var(&o.seed, "seed", uint64(time.Now().Unix()), "seed of all random choices")
	flag.Float64Var(&o.rate, "rate", 1, "new jobs each second")
	flag.DurationVar(&o.retention, "retention", 30*time.Second, "the processor's and the exporter's retention")
	flag.IntVar(&o.replicas, "replicas", 1, "1 on a volume, or 2 on PostgreSQL, which is then crashed too")
	flag.Parse()
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		os.Exit(1)
	}
	fmt.Println("PASS")
}

func run(o options) error {
	if o.duration <= 0 || o.rate <= 0 || o.rate > 1000 || o.retention < time.Second || o.replicas < 1 || o.replicas > 2 || flag.NArg() > 0 {
		return errors.New("-duration must be positive, -rate above 0 and at most 1000, -retention at least 1s, and -replicas 1 or 2; there are no arguments")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	fmt.Printf("Soak: -duration %s -seed %d -rate %g -retention %s -replicas %d\n", o.duration, o.seed, o.rate, o.retention, o.replicas)
	s := &soak{options: o}
	defer s.close()
	if err := s.start(ctx); err != nil {
		return err
	}
	err := s.churn(ctx)
	if err == nil {
		err = s.judge(ctx)
	}
	if err != nil && ctx.Err() == nil {
		return errors.Join(err, s.keepLog())
	}
	return err
}
