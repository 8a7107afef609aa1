package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

const namespace = metav1.NamespaceDefault

// soak is the lab, and the record of what was done in it. Each part of the record has one writer, and is read once all have ended.
type soak struct {
	options
	dir       string
	cluster   *lab.Cluster
	cv        *lab.CloudVision
	collector *lab.Collector
	// These are nil for one replica. With two, collector is the one that leads.
	standby  *lab.Collector
	database *lab.Postgres

	began time.Time
	jobs  []*jobTruth
	// nodes has the MAC of each node that exists.
	nodes   map[string]string
	uptime  uptime
	samples []sample

	sigkills, sigterms, freezes, outages, faults, nodeChanges int
}

func (s *soak) start(ctx context.Context) (err error) {
	if s.cluster, err = lab.StartCluster(ctx, lab.ClusterOptions{Controllers: true}); err != nil {
		return err
	}
	if err = s.cluster.InstallNodeStateCRD(ctx, lab.NodeInterfaceState); err != nil {
		return err
	}
	if s.cv, err = lab.StartCloudVision(cvsim.Options{}); err != nil {
		return err
	}
	if s.dir, err = os.MkdirTemp("", "soak-"); err != nil {
		return err
	}
	options := lab.Connect(s.cluster, s.cv)
	if options.Binary, err = s.freeze(lab.CollectorBinary); err != nil {
		return err
	}
	if options.Config, err = s.freeze(lab.CollectorConfig); err != nil {
		return err
	}
	options.NoEvents = true
	options.Overrides = []string{
		fmt.Sprintf("processors::lifecycle: {stability_delay: 2s, max_wait: 10s, retention: %s}", s.retention),
		fmt.Sprintf("exporters::cloudvision: {timeout: 5s, retention: %s}", s.retention),
	}
	if s.replicas == 2 {
		return s.startPair(ctx, options)
	}
	if s.collector, err = lab.NewCollector(ctx, options); err != nil {
		return err
	}
	return s.startCollector(ctx)
}

// freeze copies a file out of the checkout, so that work there does not change what a restart runs.
func (s *soak) freeze(file string) (string, error) {
	checkout, err := lab.FindCheckout()
	if err != nil {
		return "", err
	}
	content, err := os.ReadFile(checkout.Path(file))
	if err != nil {
		return "", err
	}
	path := filepath.Join(s.dir, filepath.Base(file))
	return path, os.WriteFile(path, content, 0o700)
}

// collectors has the leader last.
func (s *soak) collectors() []*lab.Collector {
	return slices.DeleteFunc([]*lab.Collector{s.standby, s.collector}, func(c *lab.Collector) bool { return c == nil })
}

func (s *soak) close() {
	for _, collector := range s.collectors() {
		collector.Close()
	}
	if s.database != nil {
		s.database.Close()
	}
	if s.cv != nil {
		s.cv.Close()
	}
	if s.cluster != nil {
		s.cluster.Stop()
	}
	_ = os.RemoveAll(s.dir)
}

func (s *soak) keepLog() error {
	file, err := os.CreateTemp("", "soak-*.log")
	if err != nil {
		return err
	}
	fmt.Println("The collector's log, and the calls that CloudVision got, are kept in", file.Name())
	var log bytes.Buffer
	for _, collector := range s.collectors() {
		log.WriteString(collector.Log())
	}
	for _, call := range s.cv.Calls() {
		fmt.Fprintln(&log, call.Time.UTC().Format(time.RFC3339Nano), call)
	}
	_, err = log.WriteTo(file)
	return errors.Join(err, file.Close())
}

// churn runs all actors until the time is up. The jobs that are running then are left so.
func (s *soak) churn(ctx context.Context) error {
	s.began = time.Now()
	calm, end := s.began.Add(s.duration*2/3), s.began.Add(s.duration)
	actors, ctx := errgroup.WithContext(ctx)
	actors.Go(func() error { return s.churnNodes(ctx, end) })
	actors.Go(func() error { s.breakCloudVision(ctx, calm); return nil })
	actors.Go(func() error {
		strike := s.killCollector
		if s.standby != nil {
			strike = s.strikeLeader
		}
		if err := strike(ctx, calm); err != nil {
			return err
		}
		return s.sampleUntil(ctx, end)
	})
	for n := 0; pause(ctx, time.Duration(float64(time.Second)/s.rate), end); n++ {
		player := &jobPlayer{cluster: s.cluster, random: s.random(firstJobStream + n), number: n, end: end}
		s.jobs = append(s.jobs, &player.truth)
		actors.Go(func() error { return player.play(ctx) })
	}
	return actors.Wait()
}

func (s *soak) say(format string, args ...any) {
	fmt.Printf("%7s  %s\n", time.Since(s.began).Round(time.Second), fmt.Sprintf(format, args...))
}

// pause sleeps, but not past the deadline. It reports whether there is time left.
func pause(ctx context.Context, duration time.Duration, deadline time.Time) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(min(duration, time.Until(deadline))):
		return time.Now().Before(deadline)
	}
}

func seconds(random *rand.Rand, least, most float64) time.Duration {
	return time.Duration((least + random.Float64()*(most-least)) * float64(time.Second))
}

// madeUpMAC gives each owner and item a MAC that nothing else has.
func madeUpMAC(owner, item int) string {
	return fmt.Sprintf("02:%02x:%02x:%02x:%02x:%02x", byte(owner>>16), byte(owner>>8), byte(owner), byte(item>>8), byte(item))
}
