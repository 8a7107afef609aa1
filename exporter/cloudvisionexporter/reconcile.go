package cloudvisionexporter

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// maxUnknownBytes bounds the memory of a list of unknown jobs. It is about a million MACs.
const maxUnknownBytes = 32 << 20

var errTooManyUnknown = errors.New("too many unknown jobs")

// Unknown implements fabricapi.Reconciler.
func (e *cloudVisionExporter) Unknown(ctx context.Context) ([]fabricapi.UnknownJob, error) {
	locations := e.locations()
	switch {
	case e.clientErr != nil:
		return nil, fabricapi.Errorf(fabricapi.Unavailable, "CloudVision cannot be read: %v", e.clientErr)
	case e.client == nil:
		return nil, fabricapi.Errorf(fabricapi.Unavailable, "CloudVision cannot be read, as none of `token`, `token_file` and `auth` is set")
	case len(locations) == 0:
		return nil, fabricapi.Errorf(fabricapi.Unavailable, "no `location` is set, and no record has named one yet")
	}
	// A job that is ours now may have finished by the time that the list shows it as running.
	began, ours := time.Now(), map[string]bool{}
	e.outbox.each(func(k key, held entry) {
		if k.kind == jobKey && held.live() {
			ours[k.id] = true
		}
	})
	running, size := map[string]fabricapi.UnknownJob{}, 0
	answer := e.client.listRunningJobs(ctx, locations, func(job jobConfig) error {
		if job.State != jobState(record.Running) || !slices.Contains(locations, job.Location) || job.Key.ID == "" || ours[job.Key.ID] {
			return nil
		}
		unknown := newUnknownJob(job)
		if size += sizeOf(unknown); size > maxUnknownBytes {
			return errTooManyUnknown
		}
		running[unknown.ID] = unknown
		return nil
	})
	switch {
	case size > maxUnknownBytes:
		return nil, fabricapi.Errorf(fabricapi.Unavailable, "CloudVision holds too many unknown jobs to list: over %d. Is `location` this cluster's alone?", len(running))
	case answer.offersNoRead():
		return nil, fabricapi.Errorf(fabricapi.Unavailable, "this CloudVision offers the account no read of its jobs (%s)", answer.detail)
	case answer.result != resultDelivered:
		return nil, fabricapi.Errorf(fabricapi.Unavailable, "reading CloudVision's jobs failed: %s. %s", answer.detail, answer.advice())
	}
	var unknown []fabricapi.UnknownJob
	for _, id := range slices.Sorted(maps.Keys(running)) {
		held, err := e.outbox.lookUp(ctx, key{jobKey, id})
		if err != nil {
			return nil, err
		}
		if !held.live() && !held.Since.After(began) {
			unknown = append(unknown, running[id])
		}
	}
	return unknown, nil
}

func newUnknownJob(job jobConfig) fabricapi.UnknownJob {
	unknown := fabricapi.UnknownJob{
		ID: job.Key.ID, Name: job.Name, Location: job.Location, Start: job.Start, MACs: job.Interfaces.Values, Tenant: job.Type == tenantType,
	}
	if len(unknown.MACs) == 0 {
		unknown.MACs, unknown.Nodes = nil, job.Nodes.Values
	}
	return unknown
}

// sizeOf is roughly the memory that a job takes.
func sizeOf(job fabricapi.UnknownJob) int {
	const structBytes, stringBytes = 256, 16
	size := structBytes + len(job.ID) + len(job.Name) + len(job.Location)
	for _, member := range slices.Concat(job.MACs, job.Nodes) {
		size += stringBytes + len(member)
	}
	return size
}

// End implements fabricapi.Reconciler. Its call goes past the sender, as a cancellation that failed must not be retried unseen.
func (e *cloudVisionExporter) End(ctx context.Context, job fabricapi.UnknownJob) error {
	k := key{jobKey, job.ID}
	switch {
	case e.config.DryRun:
		return fabricapi.Errorf(fabricapi.Refused, "`dry_run` is on, so nothing is sent to CloudVision")
	case job.Tenant:
		return fabricapi.Errorf(fabricapi.Refused, "%s is a tenant's allocation, which only its owner may end", k)
	case !slices.Contains(e.locations(), job.Location):
		return fabricapi.Errorf(fabricapi.Refused, "%s is at another location than this exporter's", k)
	case job.Start.IsZero() || len(job.MACs)+len(job.Nodes) == 0:
		return fabricapi.Errorf(fabricapi.Refused, "CloudVision holds no start or no list for %s, and a finish needs both", k)
	}
	r, list, err := newCancellation(job, time.Now().UTC())
	if err != nil {
		return err
	}
	before, err := e.outbox.beginEnding(ctx, k)
	if err != nil {
		return err
	}
	answer := e.client.call(ctx, r)
	if answer.result != resultDelivered {
		e.outbox.finishEnding(k, nil)
		if answer.result == resultRejected {
			return fabricapi.Errorf(fabricapi.Refused, "CloudVision refused the finish of %s: %s", k, answer.detail)
		}
		return fabricapi.Errorf(fabricapi.Unavailable, "the finish of %s was not confirmed: %s. %s", k, answer.detail, answer.advice())
	}
	// CloudVision cannot forget an end, so the tombstone keeps running records out. Its early time lets the job's own finish in.
	now := time.Now().UTC()
	e.outbox.finishEnding(k, &entry{
		Time: later(before.Time, time.Unix(0, 1).UTC()), Final: true, List: list, Since: now, Outcome: outcome{Time: now, Reconciled: true},
	})
	e.sender.health.noteRefusedEnd(k, false)
	e.settings.Logger.Info("A job that the collector does not know was cancelled in CloudVision, on request",
		zap.String("id", job.ID), zap.String("name", job.Name), zap.String("location", job.Location))
	return nil
}

// newCancellation keeps the list as CloudVision spells it, since another client may have written it.
func newCancellation(job fabricapi.UnknownJob, now time.Time) (request, listKind, error) {
	finish := jobConfig{
		Key: resourceKey{job.ID}, Name: cmp.Or(job.Name, job.ID), Location: job.Location, State: jobState(record.Cancelled),
		Start: job.Start, End: later(now, job.Start),
	}
	list := interfaceList
	if len(job.MACs) > 0 {
		finish.Interfaces.Values = job.MACs
	} else {
		list, finish.Nodes.Values = nodeList, job.Nodes
	}
	body, err := json.Marshal(finish)
	return request{operation: operation{http.MethodPost, "JobConfig"}, key: key{jobKey, job.ID}, body: body}, list, err
}

// beginEnding refuses the key's records until finishEnding, and gives what is known of it.
// Only a pending key has a call in flight, so none overlaps with the caller's.
func (o *outbox) beginEnding(ctx context.Context, k key) (entry, error) {
	if err := o.lock(ctx); err != nil {
		return entry{}, err
	}
	defer o.unlock()
	held, err := o.lookUp(ctx, k)
	switch {
	case err != nil:
		return entry{}, err
	case held.live():
		return entry{}, fabricapi.Errorf(fabricapi.Refused, "%s is now open in this collector, or has its finish on the way", k)
	case o.ending[k]:
		return entry{}, fabricapi.Errorf(fabricapi.Refused, "%s is being ended by another request", k)
	}
	o.ending[k] = true
	return held, nil
}

// finishEnding takes the key's entry if it has been ended, and else nil.
func (o *outbox) finishEnding(k key, ended *entry) {
	o.writeLock <- struct{}{}
	defer o.unlock()
	delete(o.ending, k)
	if ended != nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.putUnsaved(k, *ended)
	}
}
