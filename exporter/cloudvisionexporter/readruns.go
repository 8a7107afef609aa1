package cloudvisionexporter

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/statestore"
)

const (
	// stoppedKey has the time of a shutdown, until the next start.
	stoppedKey = "stopped"
	// shortStop is how soon after a shutdown a state that agrees with CloudVision's running jobs is taken to be the newest.
	// Only after a crash, or with a backup, is the long list of finished jobs needed.
	shortStop = 10 * time.Minute
	// maxFinishedRuns bounds the memory of that list.
	maxFinishedRuns = 100_000
	// maxFailedLists is how often a list may fail while the server is up.
	maxFailedLists = 5
	// whileListing is the sender's informedSince until the list has come.
	whileListing = math.MaxInt64
)

// runReader tells the lifecycle processor what CloudVision holds.
type runReader struct {
	*cloudVisionExporter
	// justStopped is set if the state is that of a shutdown within shortStop.
	justStopped bool
	failedLists atomic.Int32
	// compared is set once the state has been compared with all that CloudVision offers.
	compared atomic.Bool
	// notBefore is the end of the last Retry-After, in Unix nanoseconds.
	notBefore atomic.Int64
}

// takeStopMark reports whether the state was closed within shortStop, and removes the mark that says so.
func takeStopMark(ctx context.Context, store *statestore.Store) (bool, error) {
	mark, err := store.Get(ctx, stoppedKey)
	if err != nil || mark == nil {
		return false, err
	}
	stopped, _ := time.Parse(time.RFC3339, string(mark)) // One that cannot be read is old.
	// With a full disk the exporter must still start, and a mark that stays grows old.
	return store.Write(ctx, storage.DeleteOperation(stoppedKey)) == nil && time.Since(stopped) < shortStop, nil
}

// putStopMark ignores an error, as a missing mark only costs the long list.
func putStopMark(ctx context.Context, store *statestore.Store) {
	_ = store.Write(ctx, storage.SetOperation(stoppedKey, []byte(time.Now().UTC().Format(time.RFC3339))))
}

// ReadRuns implements peer.RunReader.
func (r *runReader) ReadRuns(ctx context.Context, cluster string, stateIsNew bool) ([]record.DeliveredRun, error) {
	location := cmp.Or(strings.TrimSpace(cluster), r.config.location())
	if location == "" {
		return nil, nil
	}
	if time.Now().UnixNano() < r.notBefore.Load() {
		return nil, errors.New("CloudVision has asked for a pause")
	}
	r.sender.informedSince.Store(whileListing)
	runs, answer := r.list(ctx, jobFilter{State: jobState(record.Running), Location: location})
	readsWork := answer.result == resultDelivered
	serverIsUp := r.sender.hasDelivered.Swap(false) || readsWork
	if readsWork && (stateIsNew || !r.justStopped || !r.agreesWith(runs)) {
		var all []record.DeliveredRun
		if all, answer = r.list(ctx, jobFilter{Location: location}); answer.result == resultDelivered {
			runs = all
		}
	}
	switch {
	case answer.result == resultDelivered || answer.offersNoRead():
		r.sender.informedSince.Store(time.Now().UnixNano())
		r.compared.Store(true)
	case !serverIsUp || r.failedLists.Add(1) < maxFailedLists:
		r.notBefore.Store(time.Now().Add(answer.retryAfter).UnixNano())
		return nil, listError(answer)
	default:
		r.settings.Logger.Warn("CloudVision is up but does not list its jobs, so those that a lost or old state lacks may not be taken up",
			zap.String("reply", answer.detail))
		// Where only the long list fails, a read before each write stands in for it.
		if !readsWork {
			r.sender.informedSince.Store(time.Now().UnixNano())
		}
	}
	return runs, nil
}

// list gives the running jobs, and the latest finished ones.
func (r *runReader) list(ctx context.Context, filter jobFilter) ([]record.DeliveredRun, reply) {
	var running, finished []record.DeliveredRun
	keepLatest := func() {
		slices.SortFunc(finished, func(a, b record.DeliveredRun) int { return b.End.Compare(a.End) })
		finished = finished[:min(len(finished), maxFinishedRuns)]
	}
	answer := r.client.listJobs(ctx, []jobFilter{filter}, func(job jobConfig) error {
		run := record.DeliveredRun{ID: job.Key.ID, State: job.state(), Start: job.Start.UTC(), End: job.End.UTC(), HeldNICs: len(job.Interfaces.Values) > 0}
		switch {
		case run.State == "" || job.foreignType() != "" || !record.PlausibleTime(run.Start) || len(run.ID) > maxTextBytes:
		case run.State == record.Running:
			if running = append(running, r.withList(run, job)); len(running) > r.config.MaxOutboxKeys {
				return errors.New("it has more running jobs than max_outbox_keys")
			}
		default:
			if finished = append(finished, run); len(finished) > maxFinishedRuns+maxFinishedRuns/4 {
				keepLatest()
			}
		}
		return nil
	})
	if answer.result != resultDelivered {
		return nil, answer
	}
	keepLatest()
	return append(finished, running...), answer
}

func (r *runReader) withList(run record.DeliveredRun, job jobConfig) record.DeliveredRun {
	var macs []mac.Addr
	for _, text := range job.Interfaces.Values {
		if addr, err := mac.Parse(text); err == nil {
			macs = append(macs, addr)
		}
	}
	held := members{MACs: mac.NewSet(macs...), Nodes: slices.Compact(slices.Sorted(slices.Values(job.Nodes.Values)))}
	known := r.outbox.get(key{jobKey, run.ID})
	run.OtherList = !known.live() || known.Pending == nil && !known.Accepted.equal(held)
	run.Name, run.MACs, run.Nodes = record.Truncate(job.Name), held.MACs, held.Nodes
	run.HostNetwork = len(run.Nodes) > 0 && r.config.Allocation == allocationAuto
	for i := range run.Nodes {
		run.Nodes[i] = strings.TrimPrefix(run.Nodes[i], job.Location+"/")
	}
	slices.Sort(run.Nodes)
	return run
}

// agreesWith reports whether the running jobs are those that the outbox has delivered.
func (r *runReader) agreesWith(running []record.DeliveredRun) bool {
	listed := map[string]bool{}
	for i := range running {
		listed[running[i].ID] = true
	}
	agrees := !slices.ContainsFunc(running, func(run record.DeliveredRun) bool { return run.OtherList })
	r.outbox.each(func(k key, held entry) {
		agrees = agrees && (k.kind != jobKey || held.Final || held.Accepted.len() == 0 || listed[k.id])
	})
	return agrees
}
