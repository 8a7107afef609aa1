package questions

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/computejob"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/outbox"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// End implements fabricapi.Reconciler. Its call goes past the sender, as a cancellation that failed must not be retried unseen.
func (a *Answerer) End(ctx context.Context, job fabricapi.UnknownJob) error {
	k := outbox.JobKey(job.ID)
	switch {
	case a.Outbox.Settings.DryRun:
		return fabricapi.Errorf(fabricapi.Refused, "`dry_run` is on, so nothing is sent to CloudVision")
	case job.ID == "":
		return fabricapi.Errorf(fabricapi.Invalid, "the job has no id")
	case !slices.Contains(a.locations(), job.Location):
		return fabricapi.Errorf(fabricapi.Refused, "%s is at another location than this exporter's", k)
	}
	err := a.Outbox.End(ctx, k, func() (outbox.ListKind, error) { return a.cancel(ctx, k, job.Location) })
	if errors.Is(err, outbox.ErrLive) || errors.Is(err, outbox.ErrEnding) {
		return fabricapi.Errorf(fabricapi.Refused, "%s %v", k, err)
	} else if err == nil {
		a.Health.NoteRefusedEnd(k, false)
	}
	return err
}

// cancel reads the job once more, as its owner may have ended or changed it since it was listed. It gives the kind of its list.
func (a *Answerer) cancel(ctx context.Context, k outbox.Key, location string) (outbox.ListKind, error) {
	var held *computejob.JobConfig
	err := listError(a.Client.ListRunningJobs(ctx, []string{location}, k.ID, func(job computejob.JobConfig) error {
		held = &job
		return nil
	}))
	switch {
	case err != nil:
		return "", err
	case held == nil:
		return "", fabricapi.Errorf(fabricapi.Refused, "CloudVision does not hold %s as running at this location", k)
	case held.Type == computejob.TenantType:
		return "", fabricapi.Errorf(fabricapi.Refused, "%s is a tenant's allocation, which only its owner may end", k)
	case held.ForeignType() != "":
		return "", fabricapi.Errorf(fabricapi.Refused, "%s has the type %.100q, so it is not a workload's and only its owner may end it", k, held.Type)
	case held.Start.IsZero() || len(held.Interfaces.Values)+len(held.Nodes.Values) == 0:
		return "", fabricapi.Errorf(fabricapi.Refused, "CloudVision holds no start or no list for %s, and a finish needs both", k)
	}
	r, list, err := newCancellation(*held, time.Now().UTC())
	if err != nil {
		return "", err
	}
	ctx, cancel, err := a.Term.Hold(ctx)
	if err != nil {
		return "", err
	}
	defer cancel()
	answer := a.Client.Call(ctx, r)
	if answer.Result == computejob.Rejected {
		return "", fabricapi.Errorf(fabricapi.Refused, "CloudVision refused the finish of %s: %s", k, answer.Detail)
	}
	if answer.Result != computejob.Delivered {
		return "", fabricapi.Errorf(fabricapi.Unavailable, "the finish of %s was not confirmed: %s. %s", k, answer.Detail, advice(answer))
	}
	return list, nil
}

// newCancellation keeps the list as CloudVision spells it, since another client may have written it.
func newCancellation(job computejob.JobConfig, now time.Time) (computejob.Request, outbox.ListKind, error) {
	finish := computejob.JobConfig{
		Key: job.Key, Name: cmp.Or(job.Name, job.Key.ID), Location: job.Location, State: computejob.JobState(record.Cancelled),
		Start: job.Start, End: now,
	}
	if job.Start.After(now) {
		finish.End = job.Start
	}
	list := outbox.InterfaceList
	if len(job.Interfaces.Values) > 0 {
		finish.Interfaces = job.Interfaces
	} else {
		list, finish.Nodes = outbox.NodeList, job.Nodes
	}
	r, err := computejob.PostJob(finish)
	return r, list, err
}
