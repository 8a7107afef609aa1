package tracker

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Survey is what the checks of the set-up need to know. It is incomplete until the tracker is Listed.
type Survey struct {
	// Watched has the kinds that the cluster serves, but for the links.
	Watched sets.Set[record.Kind]
	Jobs    int
	// EmptyNamespaces are those that are named in the settings, and have no job.
	EmptyNamespaces []string
	// LeftOut names the jobs that are left out unasked, and WithLeftovers the finished jobs whose pods still run.
	LeftOut, WithLeftovers sets.Set[string]
}

// Survey looks at every job.
func (t *Tracker) Survey() Survey {
	t.mu.Lock()
	defer t.mu.Unlock()
	survey := Survey{Watched: sets.New[record.Kind](), Jobs: len(t.jobs), LeftOut: sets.New[string](), WithLeftovers: sets.New[string]()}
	inUse := sets.New[*watchScope]()
	for _, j := range t.jobs {
		inUse.Insert(j.scope)
		if workload, status := j.describe(); !status.Ignored && slices.ContainsFunc(j.pods, func(p *pod) bool { return p.outlives(status) }) {
			survey.WithLeftovers.Insert(fullName(workload))
		}
	}
	for p, walk := range t.podsWithoutJob(time.Now()) {
		switch {
		case p.skippedAs == nil || !p.Active() || p.Extras().Daemon:
		case walk.stop == SkipMissingOwner:
			survey.WithLeftovers.Insert(fullName(walk.wouldBeJob(p)))
		default:
			survey.LeftOut.Insert(fullName(walk.wouldBeJob(p)))
		}
	}
	for namespace, s := range t.scopes {
		if namespace != metav1.NamespaceAll && s.ready && s.pods == kube.Synced && !inUse.Has(s) {
			survey.EmptyNamespaces = append(survey.EmptyNamespaces, namespace)
		}
		for kind := range s.kinds {
			if !kind.Link {
				survey.Watched.Insert(kind.ID)
			}
		}
	}
	return survey
}

// Listed reports whether every namespace has had its first lists.
func (t *Tracker) Listed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.readyScopes == len(t.scopes)
}

// Watches reports whether the namespace is watched.
func (t *Tracker) Watches(namespace string) bool { return t.scopeOf(namespace) != nil }

// WatchesOutOfStep describes the watches that are not synced: those of the namespace, or all if it is "".
func (t *Tracker) WatchesOutOfStep(namespace string) (watches []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.scopes {
		if namespace == metav1.NamespaceAll || s == t.scopeOf(namespace) {
			watches = append(watches, s.outOfStep()...)
		}
	}
	return watches
}

// Undelivered reports whether the next component may not know of a job that the watches have listed.
func (t *Tracker) Undelivered() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, j := range t.jobs {
		if j.backlog.blocksMarker {
			return true
		}
	}
	for p := range t.waitingPods {
		if p.undecided {
			return true
		}
	}
	return t.readyScopes < len(t.scopes) || len(t.waitingWorkloads) > 0
}
