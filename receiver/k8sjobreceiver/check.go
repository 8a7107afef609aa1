package k8sjobreceiver

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/tracker"
)

func (a *answerer) Check(ctx context.Context) []fabricapi.Check {
	listed, survey := a.tracker.Listed(), a.tracker.Survey()
	namespaces := a.client.CheckNamespaces(ctx, survey.EmptyNamespaces, "job")
	if !listed && namespaces.Status == fabricapi.OK {
		namespaces.Status, namespaces.Detail = fabricapi.NotVerified, "Not every one has been listed"
	}
	return slices.Concat(
		a.client.CheckReads(a.tracker.WatchesOutOfStep("")),
		[]fabricapi.Check{a.checkCRDs(survey.Watched), namespaces},
		checkJobs(survey, listed),
		a.queue.Check(),
	)
}

// checkCRDs misses only the kinds that the settings name, as no cluster has all the built-in ones.
func (a *answerer) checkCRDs(watched sets.Set[record.Kind]) fabricapi.Check {
	var served, missing []string
	for _, kind := range a.pods.Catalogue.All() {
		named := slices.ContainsFunc(a.config.Kinds, func(spec kinds.Spec) bool { return spec.Group == kind.ID.Group && spec.Kind == kind.ID.Name })
		if watched.Has(kind.ID) {
			served = append(served, kind.ID.Name)
		} else if named && !kind.Link {
			missing = append(missing, kind.ID.String())
		}
	}
	switch {
	case served == nil:
		return fabricapi.Check{Name: "crds", Status: fabricapi.NotVerified, Detail: "No kind of workload has been found yet"}
	case missing != nil:
		return fabricapi.Check{
			Name: "crds", Status: fabricapi.Warning, Detail: "The cluster has no namespaced kind " + fabricapi.Some(missing),
			Fix: "Correct the group and kind under `kinds` (chart: `extraKinds`), or install the CRD, which needs no restart",
		}
	}
	return fabricapi.Check{Name: "crds", Status: fabricapi.OK, Detail: "Watching " + fabricapi.Some(served)}
}

func checkJobs(survey tracker.Survey, listed bool) (checks []fabricapi.Check) {
	warn := func(detail string, jobs sets.Set[string]) {
		if len(jobs) > 0 {
			checks = append(checks, fabricapi.Check{
				Name: "jobs", Status: fabricapi.Warning, Detail: detail + fabricapi.Some(jobs.UnsortedList()), Fix: "Run `fabricctl explain` on each",
			})
		}
	}
	warn("These are left out: ", survey.LeftOut)
	warn("These have finished, but their pods still run: ", survey.WithLeftovers)
	if checks == nil && listed {
		return []fabricapi.Check{{Name: "jobs", Status: fabricapi.OK, Detail: fabricapi.Count(survey.Jobs, "job") + " seen, and none left out unasked"}}
	}
	return checks
}
