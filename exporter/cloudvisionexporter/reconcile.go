package cloudvisionexporter

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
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
	answer := e.client.listRunningJobs(ctx, locations, "", func(job jobConfig) error {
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

// listError says why a list of jobs is not whole, if it is not.
func listError(answer reply) error {
	switch {
	case answer.result == resultDelivered:
		return nil
	case answer.offersNoRead():
		return fabricapi.Errorf(fabricapi.Unavailable, "this CloudVision offers the account no read of its jobs (%s)", answer.detail)
	}
	return fabricapi.Errorf(fabricapi.Unavailable, "reading CloudVision's jobs failed: %s. %s", answer.detail, answer.advice())
}

func newUnknownJob(job jobConfig) fabricapi.UnknownJob {
	unknown := fabricapi.UnknownJob{
		ID: job.Key.ID, Name: job.Name, Location: job.Location, Start: job.Start, MACs: job.Interfaces.Values,
		Type: job.foreignType(), Tenant: job.Type == tenantType,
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
