package fabricapiextension

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// unknownJobsTimeout keeps a CloudVision that hangs from holding up the other checks.
const unknownJobsTimeout = 5 * time.Second

func (s service) Reconcile(ctx context.Context, end []string) (*fabricapi.Reconciliation, error) {
	result, err := s.unknownJobs(ctx)
	if err != nil || len(end) == 0 {
		return result, err
	}
	if err := mayEnd(result, end); err != nil {
		return nil, err
	}
	for ctx, reconciler := range each(ctx, s.registry, reconcilers) {
		for i := range result.Jobs {
			job := &result.Jobs[i]
			if job.Component != reconciler.id || !slices.Contains(end, job.ID) {
				continue
			}
			if ctx.Err() != nil {
				job.Error = "the request ran out of time before its turn; ask again"
				continue
			}
			err := reconciler.answerer.End(ctx, *job)
			if job.Ended = err == nil; !job.Ended {
				job.Error = err.Error()
			}
			s.logger.Info("Asked to end a job that the collector does not know", zap.String("exporter", job.Component), zap.String("id", job.ID), zap.Error(err))
		}
	}
	return result, nil
}

// unknownJobs asks about watches and open runs both before and after the backends, so that a job which moves on meanwhile is not missed.
func (s service) unknownJobs(ctx context.Context) (*fabricapi.Reconciliation, error) {
	outOfStep, open := sets.New[string](), sets.New[string]()
	look := func() error {
		for ctx, watcher := range each(ctx, s.registry, watchers) {
			for _, why := range watcher.answerer.OutOfStep(ctx) {
				outOfStep.Insert(watcher.id + ": " + why)
			}
		}
		for _, lister := range each(ctx, s.registry, processors) {
			open.Insert(lister.answerer.OpenRuns()...)
		}
		return s.complete(ctx)
	}
	if err := s.complete(ctx); err != nil {
		return nil, err
	}
	if err := look(); err != nil {
		return nil, err
	}
	jobs, backends := []fabricapi.UnknownJob{}, 0
	for ctx, reconciler := range each(ctx, s.registry, reconcilers) {
		unknown, err := reconciler.answerer.Unknown(ctx)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", reconciler.id, err)
		}
		for i := range unknown {
			unknown[i].Component = reconciler.id
		}
		jobs, backends = append(jobs, unknown...), backends+1
	}
	if backends == 0 {
		return nil, fabricapi.Errorf(fabricapi.Unavailable, "this collector has no cloudvision exporter")
	}
	if err := look(); err != nil {
		return nil, err
	}
	jobs = slices.DeleteFunc(jobs, func(job fabricapi.UnknownJob) bool { return open.Has(job.ID) })
	for i := range jobs {
		jobs[i].RunsAs = earlierRun(jobs[i].ID, open)
	}
	return &fabricapi.Reconciliation{Jobs: jobs, OutOfStep: sets.List(outOfStep)}, nil
}

// checkUnknownJobs says nothing where CloudVision cannot be read, which the exporter's own checks tell.
func (s service) checkUnknownJobs(ctx context.Context) []fabricapi.Check {
	ctx, cancel := context.WithTimeout(ctx, unknownJobsTimeout)
	defer cancel()
	unknown, err := s.unknownJobs(ctx)
	if err != nil || len(unknown.OutOfStep) > 0 {
		return nil
	}
	var names []string
	var exporter string
	for _, job := range unknown.Jobs {
		if job.CanBeEnded() {
			names, exporter = append(names, cmp.Or(job.Name, job.ID)), job.Component
		}
	}
	if names == nil {
		return nil
	}
	return []fabricapi.Check{{
		Component: exporter, Name: "unknown_jobs", Status: fabricapi.Warning,
		Names: names, Detail: "CloudVision holds jobs as running that this collector does not know: " + fabricapi.List(names),
		Fix: "`fabricctl reconcile` lists them, and can end them. They may be another collector's, or Slurm's",
	}}
}

// earlierRun gives an open run of the same job with a lower number, or "".
func earlierRun(id string, open sets.Set[string]) string {
	dash := strings.LastIndex(id, "-")
	number, err := strconv.ParseUint(id[dash+1:], 10, 16)
	if dash < 0 || err != nil {
		return ""
	}
	for earlier := range int(number) {
		if candidate := record.RunID(id[:dash], earlier); open.Has(candidate) {
			return candidate
		}
	}
	return ""
}

// mayEnd refuses all of the ids if one is wrong, as an end cannot be taken back.
func mayEnd(unknown *fabricapi.Reconciliation, ids []string) error {
	if len(unknown.OutOfStep) > 0 {
		return fabricapi.Errorf(fabricapi.Refused, "nothing was ended, as a watch is not in step, and a job that runs could look unknown: %s", fabricapi.List(unknown.OutOfStep))
	}
	for _, id := range ids {
		switch i := slices.IndexFunc(unknown.Jobs, func(job fabricapi.UnknownJob) bool { return job.ID == id }); {
		case i < 0:
			return fabricapi.Errorf(fabricapi.Refused, "nothing was ended, as %.100q is not in the list: the collector knows it, or CloudVision does not hold it as running at this location", id)
		case !unknown.Jobs[i].CanBeEnded():
			return fabricapi.Errorf(fabricapi.Refused, "nothing was ended, as %.100q %s", id, unknown.Jobs[i].Obstacle())
		}
	}
	return nil
}
