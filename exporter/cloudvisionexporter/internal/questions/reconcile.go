package questions

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/computejob"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/outbox"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// maxUnknownBytes bounds the memory of a list of unknown jobs. It is about a million MACs.
const maxUnknownBytes = 32 << 20

var errTooManyUnknown = errors.New("too many unknown jobs")

// Unknown implements fabricapi.Reconciler.
func (a *Answerer) Unknown(ctx context.Context) ([]fabricapi.UnknownJob, error) {
	locations := a.locations()
	switch {
	case a.ClientErr != nil:
		return nil, fabricapi.Errorf(fabricapi.Unavailable, "CloudVision cannot be read: %v", a.ClientErr)
	case a.Client == nil:
		return nil, fabricapi.Errorf(fabricapi.Unavailable, "CloudVision cannot be read, as none of `token`, `token_file` and `auth` is set")
	case len(locations) == 0:
		return nil, fabricapi.Errorf(fabricapi.Unavailable, "no `location` is set, and no record has named one yet")
	}
	// A job that is ours now may have finished by the time that the list shows it as running.
	began, ours := time.Now(), map[string]bool{}
	a.Outbox.Each(func(k outbox.Key, held outbox.Entry) {
		if k.Kind == outbox.KindJob && held.Live() {
			ours[k.ID] = true
		}
	})
	running, size := map[string]fabricapi.UnknownJob{}, 0
	answer := a.Client.ListRunningJobs(ctx, locations, "", func(job computejob.JobConfig) error {
		if ours[job.Key.ID] {
			return nil
		}
		unknown := newUnknownJob(job)
		if size += sizeOf(unknown); size > maxUnknownBytes {
			return errTooManyUnknown
		}
		running[unknown.ID] = unknown
		return nil
	})
	if size > maxUnknownBytes {
		return nil, fabricapi.Errorf(fabricapi.Unavailable, "CloudVision holds too many unknown jobs to list: over %d. Is `location` this cluster's alone?", len(running))
	}
	if err := listError(answer); err != nil {
		return nil, err
	}
	var unknown []fabricapi.UnknownJob
	for _, id := range slices.Sorted(maps.Keys(running)) {
		held, err := a.Outbox.LookUp(ctx, outbox.JobKey(id))
		if err != nil {
			return nil, err
		}
		if !held.Live() && !held.Since.After(began) {
			unknown = append(unknown, running[id])
		}
	}
	return unknown, nil
}

// listError says why a list of jobs is not whole, if it is not.
func listError(answer computejob.Reply) error {
	switch {
	case answer.Result == computejob.Delivered:
		return nil
	case answer.OffersNoRead():
		return fabricapi.Errorf(fabricapi.Unavailable, "this CloudVision offers the account no read of its jobs (%s)", answer.Detail)
	}
	return fabricapi.Errorf(fabricapi.Unavailable, "reading CloudVision's jobs failed: %s. %s", answer.Detail, advice(answer))
}

func newUnknownJob(job computejob.JobConfig) fabricapi.UnknownJob {
	unknown := fabricapi.UnknownJob{
		ID: job.Key.ID, Name: job.Name, Location: job.Location, Start: job.Start, MACs: job.Interfaces.Values,
		Type: job.ForeignType(), Tenant: job.Type == computejob.TenantType,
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
