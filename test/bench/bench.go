package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

const cloudVisionLatency = 50 * time.Millisecond

// bench is a cluster that grows from stage to stage. Each measurement has a new collector and simulator.
type bench struct {
	options
	dir     string
	cluster *lab.Cluster
	seeder  seeder
	table   *table
	// idle is a collector on an empty cluster.
	idle usage
	// cabled gives the nodes' ports their switch ports.
	cabled bool
}

func newBench(o options, results *table) (*bench, error) {
	dir, err := os.MkdirTemp("", "bench-")
	return &bench{options: o, dir: dir, table: results}, err
}

func (b *bench) startCluster(ctx context.Context) (err error) {
	cluster := lab.ClusterOptions{EtcdFlags: []string{"--quota-backend-bytes=8589934592"}}
	if !b.packagedEtcd {
		if cluster.Etcd, err = b.buildEtcd(ctx); err != nil {
			return err
		}
	}
	log.Print("Starting etcd and kube-apiserver")
	if b.cluster, err = lab.StartCluster(ctx, cluster); err != nil {
		return err
	}
	b.seeder = seeder{etcdURL: b.cluster.EtcdURL(), created: time.Now()}
	return b.cluster.InstallNodeStateCRD(ctx, lab.NodeInterfaceState)
}

func (b *bench) buildEtcd(ctx context.Context) (string, error) {
	log.Print("Building a current etcd (minutes, the first time)")
	checkout, err := lab.FindCheckout()
	if err != nil {
		return "", err
	}
	program := filepath.Join(b.dir, "etcd")
	output, err := exec.CommandContext(ctx, "go", "build", "-C", checkout.Path("test/bench/etcd"), "-o", program, "go.etcd.io/etcd/server/v3").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("building etcd: %w\n%s", err, output)
	}
	return program, nil
}

func (b *bench) close() {
	if b.cluster != nil {
		b.cluster.Stop()
	}
	_ = os.RemoveAll(b.dir)
}

// goMemLimit is five eighths of the memory limit, as in the chart.
func (b *bench) goMemLimit() string { return fmt.Sprintf("GOMEMLIMIT=%dMiB", b.memoryLimit*5/8) }

// trial is one collector with its own storage and CloudVision.
type trial struct {
	collector *lab.Collector
	cv        *lab.CloudVision
	// took is how long after its start CloudVision held all that was expected, and used what it had used once at rest.
	took time.Duration
	used usage
}

// plan says how to run a trial, and what it must deliver.
type plan struct {
	jobs, nodes int
	// jobsIn, if set, has the namespaces that k8s_job watches, with commas between them.
	jobsIn string
	paged  bool
	// binary, if set, takes the place of -collector.
	binary string
	// config, if set, takes the shipped configuration's place.
	config    string
	overrides []string
	cgroup    lab.Cgroup
}

// startTrial returns once the collector has delivered and is at rest. Close the trial afterwards.
func (b *bench) startTrial(ctx context.Context, p plan) (*trial, error) {
	t, err := b.launchTrial(ctx, p)
	if err != nil {
		return nil, err
	}
	if t.used, err = usageAtRest(ctx, t.collector.Process); err != nil {
		t.close()
	}
	return t, err
}

// launchTrial returns once the collector has delivered.
func (b *bench) launchTrial(ctx context.Context, p plan) (_ *trial, err error) {
	t := &trial{}
	if t.cv, err = lab.StartCloudVision(cvsim.Options{Latency: cloudVisionLatency, NoCallLog: true}); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			t.close()
		}
	}()
	settings := lab.Connect(b.cluster, t.cv)
	settings.Binary, settings.NoEvents, settings.Config, settings.Overrides = cmp.Or(p.binary, b.collector), true, p.config, p.overrides
	settings.Cgroup = p.cgroup
	settings.Env = []string{b.goMemLimit(), fmt.Sprint("KUBE_FEATURE_WatchListClient=", !p.paged)}
	if p.jobsIn != "" {
		settings.Overrides = append(settings.Overrides, "receivers::k8s_job::namespaces: ["+p.jobsIn+"]")
	}
	if p.nodes == 0 && p.jobsIn != "" {
		// Listing the Nodes would set a peak that hides what these few pods cost.
		settings.Overrides = append(settings.Overrides, "service::pipelines::logs::receivers: [k8s_job]")
	}
	if t.collector, err = lab.NewCollector(ctx, settings); err != nil {
		return nil, err
	}
	began := time.Now()
	if err := t.collector.Start(ctx); err != nil {
		return nil, err
	}
	if err := t.waitFor(ctx, p.jobs, p.nodes); err != nil {
		return nil, err
	}
	t.took = time.Since(began)
	return t, nil
}

// runTrial is startTrial for when only the figures are needed.
func (b *bench) runTrial(ctx context.Context, p plan) (usage, error) {
	t, err := b.startTrial(ctx, p)
	if err != nil {
		return usage{}, err
	}
	t.close()
	return t.used, nil
}

func (t *trial) waitFor(ctx context.Context, jobs, nodes int) error {
	return await(ctx, t.collector.Process, func() error {
		if counts := t.cv.Counts(); counts.Jobs != jobs || counts.Nodes != nodes {
			return fmt.Errorf("CloudVision has %d of %d jobs and %d of %d nodes", counts.Jobs, jobs, counts.Nodes, nodes)
		}
		return nil
	})
}

func (t *trial) close() {
	if t.collector != nil {
		t.collector.Close()
	}
	t.cv.Close()
}

// lastWrite is when the collector last changed a state file. The history is left out, as it stores its coverage even when idle.
func (t *trial) lastWrite() (time.Time, error) {
	var last time.Time
	for _, file := range []lab.StateFile{lab.ProcessorState, lab.ExporterState} {
		info, err := os.Stat(t.collector.StatePath(file))
		if err != nil {
			return last, err
		}
		if info.ModTime().After(last) {
			last = info.ModTime()
		}
	}
	return last, nil
}

// podLists counts the pages of pods that the API server has served. A streamed list adds none.
func (b *bench) podLists(ctx context.Context) (count float64, err error) {
	text, err := b.cluster.Client.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, "apiserver_request_total{") && strings.Contains(line, `resource="pods"`) && strings.Contains(line, `verb="LIST"`) {
			fields := strings.Fields(line)
			pages, err := strconv.ParseFloat(fields[len(fields)-1], 64)
			if err != nil {
				return 0, err
			}
			count += pages
		}
	}
	return count, err
}

// startFloor returns once the bare informer has all the pods.
func (b *bench) startFloor(ctx context.Context, pods int) (*lab.Process, time.Duration, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, 0, err
	}
	// A log of its own, or an earlier floor's sync would pass for this one's.
	began := time.Now()
	floor, err := lab.StartProcess(filepath.Join(b.dir, fmt.Sprint("floor-", began.UnixNano(), ".log")), []string{"KUBECONFIG=" + b.cluster.Kubeconfig}, self, "-floor")
	if err != nil {
		return nil, 0, err
	}
	if err := await(ctx, floor, func() error {
		if !strings.Contains(floor.Log(), fmt.Sprintln(floorSynced, pods)) {
			return errors.New("the floor has not synced")
		}
		return nil
	}); err != nil {
		floor.Kill()
		return nil, 0, err
	}
	return floor, time.Since(began), nil
}
