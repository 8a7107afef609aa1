package cloudvisionexporter

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// End implements fabricapi.Reconciler. Its call goes past the sender, as a cancellation that failed must not be retried unseen.
func (e *cloudVisionExporter) End(ctx context.Context, job fabricapi.UnknownJob) error {
	k := key{jobKey, job.ID}
	switch {
	case e.config.DryRun:
		return fabricapi.Errorf(fabricapi.Refused, "`dry_run` is on, so nothing is sent to CloudVision")
	case job.ID == "":
		return fabricapi.Errorf(fabricapi.Invalid, "the job has no id")
	case !slices.Contains(e.locations(), job.Location):
		return fabricapi.Errorf(fabricapi.Refused, "%s is at another location than this exporter's", k)
	}
	before, err := e.outbox.beginEnding(ctx, k)
	if err != nil {
		return err
	}
	list, err := e.cancel(ctx, k, job.Location)
	if err != nil {
		e.outbox.finishEnding(k, nil)
		return err
	}
	// CloudVision cannot forget an end, so the tombstone keeps running records out. Its early time lets the job's own finish in.
	now := time.Now().UTC()
	e.outbox.finishEnding(k, &entry{
		Time: later(before.Time, time.Unix(0, 1).UTC()), Final: true, List: list, Since: now, Outcome: outcome{Time: now, Reconciled: true},
	})
	e.sender.health.noteRefusedEnd(k, false)
	return nil
}

// cancel reads the job once more, as its owner may have ended or changed it since it was listed. It gives the kind of its list.
func (e *cloudVisionExporter) cancel(ctx context.Context, k key, location string) (listKind, error) {
	var held *jobConfig
	err := listError(e.client.listRunningJobs(ctx, []string{location}, k.id, func(job jobConfig) error {
		held = &job
		return nil
	}))
	switch {
	case err != nil:
		return "", err
	case held == nil:
		return "", fabricapi.Errorf(fabricapi.Refused, "CloudVision does not hold %s as running at this location", k)
	case held.Type == tenantType:
		return "", fabricapi.Errorf(fabricapi.Refused, "%s is a tenant's allocation, which only its owner may end", k)
	case held.foreignType() != "":
		return "", fabricapi.Errorf(fabricapi.Refused, "%s has the type %.100q, so it is not a workload's and only its owner may end it", k, held.Type)
	case held.Start.IsZero() || len(held.Interfaces.Values)+len(held.Nodes.Values) == 0:
		return "", fabricapi.Errorf(fabricapi.Refused, "CloudVision holds no start or no list for %s, and a finish needs both", k)
	}
	r, list, err := newCancellation(*held, time.Now().UTC())
	if err != nil {
		return "", err
	}
	ctx, cancel, err := e.term.Hold(ctx)
	if err != nil {
		return "", err
	}
	defer cancel()
	answer := e.client.call(ctx, r)
	if answer.result == resultRejected {
		return "", fabricapi.Errorf(fabricapi.Refused, "CloudVision refused the finish of %s: %s", k, answer.detail)
	}
	if answer.result != resultDelivered {
		return "", fabricapi.Errorf(fabricapi.Unavailable, "the finish of %s was not confirmed: %s. %s", k, answer.detail, answer.advice())
	}
	return list, nil
}

// newCancellation keeps the list as CloudVision spells it, since another client may have written it.
func newCancellation(job jobConfig, now time.Time) (request, listKind, error) {
	finish := jobConfig{
		Key: job.Key, Name: cmp.Or(job.Name, job.Key.ID), Location: job.Location, State: jobState(record.Cancelled),
		Start: job.Start, End: later(now, job.Start),
	}
	list := interfaceList
	if len(job.Interfaces.Values) > 0 {
		finish.Interfaces = job.Interfaces
	} else {
		list, finish.Nodes = nodeList, job.Nodes
	}
	body, err := json.Marshal(finish)
	return request{operation: operation{http.MethodPost, "JobConfig"}, key: key{jobKey, job.Key.ID}, body: body}, list, err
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
