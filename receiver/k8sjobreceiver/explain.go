package k8sjobreceiver

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/tracker"
)

var _ interface {
	fabricapi.Finder
	fabricapi.Explainer
	fabricapi.Checker
	fabricapi.Watcher
} = (*answerer)(nil)

// answerer is what the receiver registers with fabric_api.
type answerer struct {
	*watches
	queue *keyqueue.Queue[tracker.Key]
}

// Find also reads a pod from the API server, as those that can be in no job are not kept.
func (a *answerer) Find(ctx context.Context, name fabricapi.Name) ([]fabricapi.Subject, error) {
	if found := a.tracker.Find(name); len(found) > 0 {
		return found, nil
	}
	pod, err := a.readPod(ctx, name)
	if pod == nil {
		return nil, err
	}
	return []fabricapi.Subject{{Type: fabricapi.SubjectPod, Namespace: pod.Namespace, Name: pod.Name, UID: string(pod.UID)}}, nil
}

func (a *answerer) readPod(ctx context.Context, name fabricapi.Name) (*corev1.Pod, error) {
	if len(validation.IsDNS1123Label(name.Namespace)) > 0 || len(validation.IsDNS1123Subdomain(name.Name)) > 0 || !a.tracker.Watches(name.Namespace) {
		return nil, nil
	}
	return a.client.FindPod(ctx, name.Namespace, name.Name)
}

func (a *answerer) Names(context.Context) []string { return a.tracker.Names() }

func (a *answerer) Explain(ctx context.Context, subject fabricapi.Subject) []fabricapi.Step {
	if subject.Type == fabricapi.SubjectNode {
		return nil
	}
	switch steps, key := a.tracker.Explain(subject); {
	case key != nil:
		return slices.Concat(steps, a.explainNodes(ctx, subject), a.queue.Explain(*key))
	case steps != nil:
		return append(steps, a.explainNodes(ctx, subject)...)
	}
	if subject.Type == fabricapi.SubjectPod {
		// If the read fails, the pod is explained as not seen.
		if object, _ := a.readPod(ctx, fabricapi.Name{Namespace: subject.Namespace, Name: subject.Name}); object != nil {
			return []fabricapi.Step{a.explainUnkept(object)}
		}
	}
	return []fabricapi.Step{a.explainNotSeen(subject)}
}

// explainNodes names the nodes that are not Ready. Their pods look the same as before.
func (a *answerer) explainNodes(ctx context.Context, subject fabricapi.Subject) []fabricapi.Step {
	byNode := a.tracker.PodsByNode(subject)
	if len(byNode) == 0 {
		return nil
	}
	var nodes, names []string
	notReady, _ := a.client.NodesNotReady(ctx) // `check` tells of an error.
	for _, node := range notReady {
		if byNode[node] != nil {
			nodes, names = append(nodes, node), append(names, byNode[node]...)
		}
	}
	if nodes == nil {
		return nil
	}
	return []fabricapi.Step{{
		State: fabricapi.HeldBack, Reason: fabricapi.ReasonNodeNotReady, Fix: fabricapi.FixNodeNotReady,
		Detail: fmt.Sprintf("These nodes are not Ready: %s. Their pods may have stopped, or may run on unseen: %s", fabricapi.Some(nodes), fabricapi.Some(names)),
	}}
}

func (a *answerer) explainUnkept(object *corev1.Pod) fabricapi.Step {
	if pod := a.pods.Read(object, nil, time.Now()); pod != nil {
		return a.tracker.ExplainUnkept(pod)
	}
	return fabricapi.Step{State: fabricapi.Skipped, Reason: "placeholder", Detail: "It is a scheduler's placeholder, which only reserves room"}
}

func (a *answerer) explainNotSeen(subject fabricapi.Subject) fabricapi.Step {
	step := fabricapi.Step{State: fabricapi.NotSeen}
	switch behind := a.tracker.WatchesOutOfStep(subject.Namespace); {
	case subject.Namespace != "" && !a.tracker.Watches(subject.Namespace):
		step.Reason, step.Fix = "namespace_not_watched", "Add it to `namespaces`, which is the chart's value too"
		step.Detail = fmt.Sprintf("The namespace %s is not among those watched: %s", subject.Namespace, fabricapi.Some(a.config.Namespaces.Names()))
	case len(behind) > 0:
		step.Reason, step.Detail, step.Fix = "watch", "It may exist unseen, as "+fabricapi.Some(behind), fabricapi.FixByCheck
	case subject.Type == fabricapi.SubjectUnknown:
		step.Detail = "No workload of a watched kind, and no pod, has that name"
		step.Fix = "If it is of another kind, explain one of its pods, as namespace/name"
	default:
		step.Detail = "The cluster no longer has it"
	}
	return step
}

func (a *answerer) OutOfStep(ctx context.Context) []string {
	watches := a.tracker.WatchesOutOfStep("")
	if watches == nil && a.tracker.Undelivered() {
		watches = append(watches, "some of the listed jobs have yet to be passed on")
	}
	for _, namespace := range a.client.MissingNamespaces(ctx, a.tracker.Survey().EmptyNamespaces) {
		watches = append(watches, "the watched namespace "+namespace+" does not exist")
	}
	return watches
}
