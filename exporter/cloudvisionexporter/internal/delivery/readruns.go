package delivery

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

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/computejob"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/outbox"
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

// RunReader tells the lifecycle processor what CloudVision holds.
type RunReader struct {
	sender *Sender
	client *computejob.Client
	store  *statestore.Store
	logger *zap.Logger
	// justStopped is set if the state is that of a shutdown within shortStop.
	justStopped bool
	failedLists atomic.Int32
	// compared is set once the state has been compared with all that CloudVision offers.
	compared atomic.Bool
	// notBefore is the end of the last Retry-After, in Unix nanoseconds.
	notBefore atomic.Int64
}

// NewRunReader removes the mark of the last shutdown from the store. Call Close after the sender has stopped.
func NewRunReader(ctx context.Context, s *Sender, api *computejob.Client, store *statestore.Store, logger *zap.Logger) (*RunReader, error) {
	r := &RunReader{sender: s, client: api, store: store, logger: logger}
	mark, err := store.Get(ctx, stoppedKey)
	if err != nil || mark == nil {
		return r, err
	}
	stopped, _ := time.Parse(time.RFC3339, string(mark)) // One that cannot be read is old.
	// With a full disk the exporter must still start, and a mark that stays grows old.
	r.justStopped = store.Write(ctx, storage.DeleteOperation(stoppedKey)) == nil && time.Since(stopped) < shortStop
	return r, nil
}

// Close marks the state as the newest, unless it has yet to be compared with CloudVision and so may be an old one.
func (r *RunReader) Close(ctx context.Context) {
	if r.compared.Load() {
		// A missing mark only costs the long list.
		_ = r.store.Write(ctx, storage.SetOperation(stoppedKey, []byte(time.Now().UTC().Format(time.RFC3339))))
	}
}

// ReadRuns implements peer.RunReader.
func (r *RunReader) ReadRuns(ctx context.Context, cluster string, stateIsNew bool) ([]record.DeliveredRun, error) {
	location := cmp.Or(strings.TrimSpace(cluster), r.sender.outbox.Settings.Location)
	if location == "" {
		return nil, nil
	}
	if time.Now().UnixNano() < r.notBefore.Load() {
		return nil, errors.New("CloudVision has asked for a pause")
	}
	r.sender.informedSince.Store(whileListing)
	runs, answer := r.list(ctx, computejob.JobFilter{State: computejob.JobState(record.Running), Location: location})
	readsWork := answer.Result == computejob.Delivered
	serverIsUp := r.sender.hasDelivered.Swap(false) || readsWork
	if readsWork && (stateIsNew || !r.justStopped || !r.agreesWith(runs)) {
		var all []record.DeliveredRun
		if all, answer = r.list(ctx, computejob.JobFilter{Location: location}); answer.Result == computejob.Delivered {
			runs = all
		}
	}
	switch {
	case answer.Result == computejob.Delivered || answer.OffersNoRead():
		r.sender.informedSince.Store(time.Now().UnixNano())
		r.compared.Store(true)
	case !serverIsUp || r.failedLists.Add(1) < maxFailedLists:
		r.notBefore.Store(time.Now().Add(answer.RetryAfter).UnixNano())
		return nil, errors.New(answer.Detail)
	default:
		r.logger.Warn("CloudVision is up but does not list its jobs, so those that a lost or old state lacks may not be taken up",
			zap.String("reply", answer.Detail))
		// Where only the long list fails, a read before each write stands in for it.
		if !readsWork {
			r.sender.informedSince.Store(time.Now().UnixNano())
		}
	}
	return runs, nil
}

// list gives the running jobs, and the latest finished ones.
func (r *RunReader) list(ctx context.Context, filter computejob.JobFilter) ([]record.DeliveredRun, computejob.Reply) {
	var running, finished []record.DeliveredRun
	keepLatest := func() {
		slices.SortFunc(finished, func(a, b record.DeliveredRun) int { return b.End.Compare(a.End) })
		finished = finished[:min(len(finished), maxFinishedRuns)]
	}
	answer := r.client.ListJobs(ctx, []computejob.JobFilter{filter}, func(job computejob.JobConfig) error {
		run := record.DeliveredRun{ID: job.Key.ID, State: job.RecordState(), Start: job.Start.UTC(), End: job.End.UTC(), HeldNICs: len(job.Interfaces.Values) > 0}
		switch {
		case run.State == "" || job.ForeignType() != "" || !record.PlausibleTime(run.Start) || len(run.ID) > outbox.MaxTextBytes:
		case run.State == record.Running:
			if running = append(running, r.withList(run, job)); len(running) > r.sender.outbox.Settings.MaxKeys {
				return errors.New("it has more running jobs than max_outbox_keys")
			}
		default:
			if finished = append(finished, run); len(finished) > maxFinishedRuns+maxFinishedRuns/4 {
				keepLatest()
			}
		}
		return nil
	})
	if answer.Result != computejob.Delivered {
		return nil, answer
	}
	r.sender.failedReads.extendPatience(patienceAfterList)
	keepLatest()
	return append(finished, running...), answer
}

func (r *RunReader) withList(run record.DeliveredRun, job computejob.JobConfig) record.DeliveredRun {
	var macs []mac.Addr
	for _, text := range job.Interfaces.Values {
		if addr, err := mac.Parse(text); err == nil {
			macs = append(macs, addr)
		}
	}
	held := outbox.Members{MACs: mac.NewSet(macs...), Nodes: slices.Compact(slices.Sorted(slices.Values(job.Nodes.Values)))}
	known := r.sender.outbox.Get(outbox.JobKey(run.ID))
	run.OtherList = !known.Live() || known.Pending == nil && !known.Accepted.Equal(held)
	run.Name, run.MACs, run.Nodes = record.Truncate(job.Name), held.MACs, held.Nodes
	run.HostNetwork = len(run.Nodes) > 0 && r.sender.outbox.Settings.Allocation == outbox.AllocationAuto
	for i := range run.Nodes {
		run.Nodes[i] = strings.TrimPrefix(run.Nodes[i], job.Location+"/")
	}
	slices.Sort(run.Nodes)
	return run
}

// agreesWith reports whether the running jobs are those that the outbox has delivered.
func (r *RunReader) agreesWith(running []record.DeliveredRun) bool {
	listed := map[string]bool{}
	for i := range running {
		listed[running[i].ID] = true
	}
	agrees := !slices.ContainsFunc(running, func(run record.DeliveredRun) bool { return run.OtherList })
	r.sender.outbox.Each(func(k outbox.Key, held outbox.Entry) {
		agrees = agrees && (k.Kind != outbox.KindJob || held.Final || held.Accepted.Len() == 0 || listed[k.ID])
	})
	return agrees
}
