package recordings

import (
	"cmp"
	"context"
	"flag"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
	"github.com/fabricjobs/otelcol-cloudvision/test/filehost"
	"github.com/fabricjobs/otelcol-cloudvision/test/pipeline"
)

const (
	testdata       = "testdata"
	stabilityDelay = 2 * time.Second
	// afterLastEvent outlasts the timers that can still start or finish a run.
	afterLastEvent = 15 * time.Minute
)

var addFrom = flag.String("add", "", "cut the whole recordings in this `folder` down, and add them to testdata")

func TestRecordings(t *testing.T) {
	config := newConfig(t)
	if *addFrom != "" {
		for name := range namesIn(t, *addFrom) {
			add(t, config, *addFrom, name)
		}
	}
	for name := range namesIn(t, testdata) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := readRecording(t, testdata, name)
			got := replay(t, config, r)
			t.Log(r.Story)
			for _, call := range got.calls {
				t.Logf("t=%.3f %s", call.Time.Sub(r.timeOf(0)).Seconds(), call)
			}
			assert.Empty(t, judge(r, got))
		})
	}
}

func newConfig(t *testing.T) *pipeline.Config {
	t.Helper()
	apisim.SetKubeconfig(t)
	config, err := pipeline.ParseConfig("processors::lifecycle::stability_delay: " + stabilityDelay.String())
	require.NoError(t, err)
	return config
}

// result is what came of a replay.
type result struct {
	jobs       map[string]cvsim.Job
	calls      []cvsim.Call
	violations []cvsim.Violation
	// kinds has the kind in each record of a run, since CloudVision is not told it.
	kinds map[string][]string
	// ended is when the replay did.
	ended time.Time
}

// callsByKey drops the order between keys, which is not fixed.
func (r result) callsByKey() map[string][]cvsim.Call {
	byKey := map[string][]cvsim.Call{}
	for _, call := range r.calls {
		byKey[call.Key] = append(byKey[call.Key], call)
	}
	return byKey
}

func replay(t *testing.T, config *pipeline.Config, r recording) (got result) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		api := apisim.New(batchv1.SchemeGroupVersion.WithKind("Job"), appsv1.SchemeGroupVersion.WithKind("StatefulSet"),
			appsv1.SchemeGroupVersion.WithKind("Deployment"), appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))
		for _, e := range r.events {
			api.Serve(e.object.GroupVersionKind())
		}
		cloudVision := cvsim.New(cvsim.Options{Token: pipeline.Token})
		p := &pipeline.Pipeline{Config: config, APIServer: api, CloudVision: cloudVision.RoundTripper(), Storage: filehost.New(t).Disk}
		defer func() { assert.NoError(t, p.Stop(t.Context())) }()

		for _, s := range stepsOf(r, p) {
			time.Sleep(time.Until(r.timeOf(s.t)))
			// Without this, a step would race with the step before it, or with a timer of the same instant.
			synctest.Wait()
			require.NoError(t, s.do(t.Context()), "at t=%v", s.t)
		}
		time.Sleep(afterLastEvent)

		got = result{jobs: cloudVision.Jobs(), calls: cloudVision.Calls(), violations: cloudVision.Violations(), kinds: map[string][]string{}, ended: time.Now()}
		for _, e := range p.Events() {
			if e.Job != nil {
				got.kinds[e.Job.ID] = append(got.kinds[e.Job.ID], e.Job.Kind.Name)
			}
		}
	})
	return got
}

type step struct {
	t  seconds
	do func(context.Context) error
}

// stepsOf puts the recording's events and the collector's stops and starts in order.
func stepsOf(r recording, p *pipeline.Pipeline) []step {
	steps := []step{{0, p.Start}}
	for _, span := range r.CollectorDown {
		steps = append(steps, step{span[0], p.Stop}, step{span[1], p.Start})
	}
	for _, e := range r.events {
		write := p.APIServer.Put
		if e.eventType == watch.Deleted {
			write = p.APIServer.Delete
		}
		steps = append(steps, step{e.t, func(context.Context) error { return write(e.object) }})
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.t, b.t) })
	return steps
}
