package nodestatereceiver

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
)

var _ interface {
	fabricapi.Finder
	fabricapi.Explainer
	fabricapi.Checker
	fabricapi.Watcher
} = (*answerer)(nil)

// answerer is what the receiver registers with fabric_api.
type answerer struct {
	*cache
	client *kube.Client
	// queue is nil in no logs pipeline.
	queue *keyqueue.Queue[queueKey]
}

func (c *cache) Find(_ context.Context, name fabricapi.Name) ([]fabricapi.Subject, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if name.Namespace != "" || !c.hasNode(name.Name) && c.states[name.Name] == nil {
		return nil, nil
	}
	return []fabricapi.Subject{{Type: fabricapi.SubjectNode, Name: name.Name}}, nil
}

func (c *cache) Names(context.Context) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.knownNodes()
}

// knownNodes has those with a Node or a state object, as either may come without the other.
func (c *cache) knownNodes() []string {
	return sets.List(sets.KeySet(c.nodes).Union(sets.KeySet(c.states)))
}

// OutOfStep leaves out the watches that only add switch ports, or hasten a removal.
func (c *cache) OutOfStep(context.Context) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.outOfStep()
}

func (c *cache) outOfStep() (watches []string) {
	if c.scopes == nil {
		return []string{"API discovery has not answered"}
	}
	for scope, state := range c.scopes {
		if state != kube.Synced && !c.isAgentBesideOperator(scope.kind) {
			watches = append(watches, fmt.Sprintf("the watch of %s in %s %s", scope.kind, cmp.Or(scope.namespace, "all namespaces"), state))
		}
	}
	return watches
}

func (a *answerer) Explain(ctx context.Context, subject fabricapi.Subject) []fabricapi.Step {
	if subject.Type != fabricapi.SubjectNode {
		return nil
	}
	steps := a.explain(subject.Name)
	// `check` tells of an error.
	if notReady, _ := a.client.NodesNotReady(ctx); slices.Contains(notReady, subject.Name) {
		steps = append(steps, fabricapi.Step{
			State: fabricapi.HeldBack, Reason: fabricapi.ReasonNodeNotReady, Fix: fabricapi.FixNodeNotReady,
			Detail: "It is not Ready, so its NICs and pods may have changed unseen",
		})
	}
	if a.queue != nil {
		steps = append(steps, a.queue.Explain(queueKey{node: subject.Name})...)
	}
	return steps
}

func (c *cache) explain(node string) (steps []fabricapi.Step) {
	c.mu.Lock()
	defer c.mu.Unlock()
	known, kind := c.inventoryOf(node), c.config.Source.kinds()[0].Name
	switch {
	case len(c.states[node]) == 0:
		steps = append(steps, fabricapi.Step{State: fabricapi.NotSeen, Reason: "no_state_object", Detail: "It has no " + kind, Fix: c.config.Source.fix()})
	case known.empty():
		steps = append(steps, fabricapi.Step{
			State: fabricapi.Skipped, Reason: skipEmptyStatus.String(), Detail: "Its " + kind + " lists no usable Ethernet NIC, so its last inventory stands",
			Fix: "Look at that object's status, and at the log of the pod that writes it",
		})
	default:
		best := slices.MaxFunc(c.states[node], compareObjects)
		steps = append(steps, fabricapi.Step{State: fabricapi.Seen, Detail: fmt.Sprintf("Its %s in %s lists %s, of which `interface_type` takes %d",
			kind, best.namespace, fabricapi.Count(len(known.nics), "NIC"), len(known.interfaces(c.config.InterfaceType)))})
		for reason := range skipReasons {
			if count := int(best.skipped[reason]); count > 0 {
				steps = append(steps, fabricapi.Step{State: fabricapi.Skipped, Reason: reason.String(), Detail: "Left out of that object: " + fabricapi.Count(count, "value")})
			}
		}
	}
	for _, port := range known.physicalPorts(c.nodes[node].cables) {
		if problem, found := port.problem(); found {
			steps = append(steps, fabricapi.Step{State: problem.state, Reason: problem.reason, Detail: port.Name + " " + problem.detail, Fix: problem.fix})
		}
	}
	if behind := c.outOfStep(); behind != nil {
		steps = append(steps, fabricapi.Step{State: fabricapi.HeldBack, Reason: "watch", Detail: "It may have changed unseen, as " + fabricapi.Some(behind), Fix: fabricapi.FixByCheck})
	}
	return steps
}

// fix says what makes the source write a node's state object.
func (s source) fix() string {
	if s == sourceSRIOVOperator {
		return "Check that the SR-IOV Network Operator runs on the node, and that `namespaces` (chart: `sriovOperator.namespace`) has its namespace. " +
			"Without that operator, install interface-discovery and its CRD and set `source: discovery`, as the chart does by default"
	}
	return "Check that interface-discovery runs on the node, that its CRD is installed, and that `namespaces` has its namespace. " +
		"If its DaemonSet has no pods, Pod Security may refuse their host network: set the chart's `agent.namespace` and `agent.createNamespace`, or on OpenShift `openshift.enabled`. " +
		"With the SR-IOV Network Operator, set `source: sriov_operator`, or the chart's `sriovOperator.enabled`"
}
