package lifecycleprocessor

import (
	"cmp"
	"context"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/jobrules"
)

var _ interface {
	fabricapi.Finder
	fabricapi.RunFinder
	fabricapi.Explainer
	fabricapi.Checker
	fabricapi.RunLister
	fabricapi.Resender
} = (*answerer)(nil)

// answerer is what the processor registers with fabric_api.
type answerer struct {
	*store
	output *keyqueue.Queue[key]
}

// Find leaves the jobs that have only a tombstone, which has no name, to the history.
func (a *answerer) Find(_ context.Context, name fabricapi.Name) (found []fabricapi.Subject, _ error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for k, e := range a.entries {
		if subject := subjectOf(k, e); subject.Name != "" && name.Matches(subject.Namespace, subject.Name, subject.RunID) {
			found = append(found, subject)
		}
	}
	return found, nil
}

func (a *answerer) Names(context.Context) (names []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for k, e := range a.entries {
		if subject := subjectOf(k, e); subject.Name != "" {
			names = append(names, fabricapi.FullName(subject.Namespace, subject.Name))
		}
	}
	return names
}

func subjectOf(k key, e *entry) fabricapi.Subject {
	if e.Node != nil {
		return fabricapi.Subject{Type: fabricapi.SubjectNode, Cluster: e.Resource.Cluster(), Name: e.Node.Name}
	}
	workload := e.Job.Workload
	return fabricapi.Subject{
		Type: fabricapi.SubjectJob, Kind: workload.Kind.Name, Cluster: e.Resource.Cluster(), Namespace: workload.Namespace, Name: workload.Name,
		UID: workload.UID, JobKey: strings.TrimPrefix(string(k), jobPrefix), RunID: e.Job.RunID(),
	}
}

func (a *answerer) RunID(ctx context.Context, snapshotKey string) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if e, _ := a.lookUp(ctx, jobKey(snapshotKey)); e != nil { // Explain tells of an error.
		return e.Job.RunID()
	}
	return ""
}

// lookUp needs mu held. It gives nil for a key that is neither in memory nor has a tombstone.
func (s *store) lookUp(ctx context.Context, k key) (*entry, error) {
	restored, err := s.restore(ctx, []key{k})
	return cmp.Or(s.entries[k], restored[k]), err
}

func (a *answerer) Explain(ctx context.Context, subject fabricapi.Subject) []fabricapi.Step {
	var k key
	switch {
	case subject.Type == fabricapi.SubjectNode:
		k = nodeKey(subject.Name)
	case subject.JobKey != "" || subject.Type == fabricapi.SubjectJob:
		k = jobKey(cmp.Or(subject.JobKey, subject.UID, subject.RunID))
	default:
		return nil
	}
	return append(a.explain(ctx, k), a.output.Explain(k)...)
}

func (s *store) explain(ctx context.Context, k key) (steps []fabricapi.Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch e, err := s.lookUp(ctx, k); {
	case err != nil:
		steps = append(steps, fabricapi.Step{State: fabricapi.NotSeen, Reason: "storage", Detail: "Its state cannot be read: " + err.Error(), Fix: fabricapi.FixByCheck})
	case e == nil:
		steps = append(steps, fabricapi.Step{State: fabricapi.NotSeen, Detail: "No receiver has passed it on, or it has been gone for longer than `retention`"})
	case e.Job != nil:
		steps = s.jobRules.Explain(e.Job, e.LastTime)
	default:
		steps = s.nodeRules.Explain(e.Node, e.LastTime)
	}
	if s.report.storageFailing {
		steps = append(steps, fabricapi.Step{State: fabricapi.HeldBack, Reason: "storage", Detail: "Every change waits, as the state cannot be saved", Fix: fabricapi.FixByCheck})
	}
	return steps
}

func (a *answerer) OpenRuns() (ids []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, e := range a.entries {
		if e.Job != nil && e.Job.Stage() != jobrules.StageFinished {
			ids = append(ids, e.Job.ComingID())
		}
		for _, event := range e.unsent {
			if event.Job != nil {
				ids = append(ids, event.Job.ID)
			}
		}
	}
	return ids
}

func (a *answerer) Resend(context.Context, fabricapi.Keys) (fabricapi.Keys, error) {
	return a.repeatAll(resend), nil
}
