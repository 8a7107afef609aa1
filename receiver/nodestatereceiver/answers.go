package nodestatereceiver

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"go.opentelemetry.io/collector/component"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/internal/answers"
	"github.com/fabricjobs/otelcol-cloudvision/internal/answers/kubeanswers"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// This file turns what the receiver knows into the answers of fabric_api.

// answerer is what the receiver registers with fabric_api.
type answerer struct {
	*cache
	client *kube.Client
	// queue is nil in no logs pipeline.
	queue *keyqueue.Queue[queueKey]
}

func (a *answerer) register(host component.Host, id component.ID) (unregister func()) {
	return fabricapi.Register(host, component.KindReceiver, id, fabricapi.Answerer{Checks: []fabricapi.CheckFunc{a.Check}, Stage: a, Watcher: a})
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
			State: fabricapi.HeldBack, Reason: kubeanswers.ReasonNodeNotReady, Fix: kubeanswers.FixNodeNotReady,
			Detail: "It is not Ready, so its NICs and pods may have changed unseen",
		})
	}
	if a.queue != nil {
		steps = append(steps, answers.ExplainRefusal(a.queue.Refusal(queueKey{node: subject.Name}))...)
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

func (a *answerer) Check(ctx context.Context) []fabricapi.Check {
	inventories, emptyNamespaces := a.check()
	checks := append(kubeanswers.CheckReads(a.client.FailingReads(), a.OutOfStep(ctx)), inventories...)
	if len(emptyNamespaces) > 0 {
		missing := a.client.MissingNamespaces(ctx, emptyNamespaces)
		checks = append(checks, kubeanswers.CheckNamespaces(a.config.Namespaces.Names(), emptyNamespaces, missing, "state object"))
	}
	if notReady, err := a.client.NodesNotReady(ctx); err != nil {
		checks = append(checks, fabricapi.Check{Name: "nodes", Status: fabricapi.NotVerified, Detail: "Whether they are Ready cannot be read: " + record.Truncate(err.Error())})
	} else if notReady != nil {
		checks = append(checks, fabricapi.Check{
			Name: "nodes", Status: fabricapi.Warning, Fix: kubeanswers.FixNodeNotReady,
			Detail: "These are not Ready, so their NICs and pods may have changed unseen: " + fabricapi.Some(notReady),
		})
	}
	if a.queue != nil {
		checks = append(checks, answers.CheckRefusals(a.queue.Refusals())...)
	}
	return checks
}

// check also gives the namespaces that the settings name, and that hold no state object.
func (c *cache) check() (checks []fabricapi.Check, emptyNamespaces []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kind := c.config.Source.kinds()[0].Name
	source := fabricapi.Check{Name: "source", Status: fabricapi.Failed, Fix: c.config.Source.fix()}
	switch {
	case c.outOfStep() != nil:
		return []fabricapi.Check{{Name: "source", Status: fabricapi.NotVerified, Detail: "Its objects are not known, as " + fabricapi.Some(c.outOfStep())}}, nil
	case !c.statesSynced():
		source.Detail = fmt.Sprintf("`source: %s` reads %s, whose CRD is not installed", c.config.Source, kind)
		return []fabricapi.Check{source}, nil
	}

	emptyNamespaces = c.config.Namespaces.Names()
	inventories := map[string]inventory{}
	for node, objects := range c.states {
		for _, object := range objects {
			emptyNamespaces = slices.DeleteFunc(emptyNamespaces, func(namespace string) bool { return namespace == object.namespace })
		}
		if known := c.inventoryOf(node); !known.empty() {
			inventories[node] = known
		}
	}
	if len(inventories) == 0 {
		source.Detail = fmt.Sprintf("`source: %s` reads %s, and there is none that lists a NIC", c.config.Source, kind)
		return []fabricapi.Check{source}, emptyNamespaces
	}
	source = fabricapi.Check{Name: "source", Status: fabricapi.OK, Detail: fmt.Sprintf("%s gives the NICs of %s", kind, fabricapi.Count(len(inventories), "node"))}
	return append([]fabricapi.Check{source, c.checkNodes(inventories)}, c.checkPorts(inventories)...), emptyNamespaces
}

// checkNodes only warns, as a node without fabric NICs needs no inventory.
func (c *cache) checkNodes(inventories map[string]inventory) fabricapi.Check {
	without := slices.DeleteFunc(c.knownNodes(), func(node string) bool { return !inventories[node].empty() })
	switch {
	case len(without) > 0:
		return fabricapi.Check{
			Name: "inventories", Status: fabricapi.Warning, Detail: "These nodes have no inventory: " + fabricapi.Some(without),
			Fix: "If they have fabric NICs, run `fabricctl explain` on one",
		}
	case c.nodeWatch != kube.Synced:
		return fabricapi.Check{Name: "inventories", Status: fabricapi.NotVerified, Detail: "The watch of Nodes " + c.nodeWatch.String()}
	}
	return fabricapi.Check{Name: "inventories", Status: fabricapi.OK, Detail: "Every node has one"}
}

// checkPorts gives a warning for each reason that some ports have.
func (c *cache) checkPorts(inventories map[string]inventory) (checks []fabricapi.Check) {
	problems, names, count := map[string]portProblem{}, map[string][]string{}, 0
	for node, known := range inventories {
		for _, port := range known.physicalPorts(c.nodes[node].cables) {
			if problem, found := port.problem(); found && problem.fix != "" {
				problems[problem.reason], names[problem.reason] = problem, append(names[problem.reason], node+"/"+port.Name)
			} else if port.Role == record.RoleFabric {
				count++
			}
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(problems)) {
		checks = append(checks, fabricapi.Check{
			Name: "switch_ports", Status: fabricapi.Warning, Fix: problems[reason].fix + ". `fabricctl explain NODE` says more",
			Detail: "Each of these " + problems[reason].summary + ": " + fabricapi.Some(names[reason]),
		})
	}
	if checks == nil {
		return []fabricapi.Check{{Name: "switch_ports", Status: fabricapi.OK, Detail: "Known for every fabric port (" + fabricapi.Count(count, "port") + ")"}}
	}
	return checks
}

// portProblem is why a port's switch port is unknown or in doubt.
type portProblem struct {
	state  fabricapi.State
	reason string
	// summary is the same for every port with that reason, and detail is not. Both continue a sentence about the port.
	// There is no fix if nothing is wrong.
	summary, detail, fix string
}

func (p physicalPort) problem() (portProblem, bool) {
	const annotate = "write the Node's " + cablingAnnotation + " annotation"
	problem := portProblem{state: fabricapi.NotSeen, reason: string(p.link.state)}
	var particulars string
	switch {
	case p.differs():
		problem.state, problem.reason, problem.summary = fabricapi.Seen, "differs", "hears another switch port than the annotation names"
		problem.fix, particulars = "Mend the cable or the annotation. LLDP is believed meanwhile", fmt.Sprintf("%s:%s, not %s:%s", p.link.switchName, p.link.port, p.planned.switchName, p.planned.port)
	case p.Role == record.RoleManagement || p.link.state == interfacestate.Heard:
		return portProblem{}, false
	case p.link.taken && p.link.state == interfacestate.Stale:
		problem.state, problem.reason, problem.summary = fabricapi.Seen, "taken", "is not on the host, as when a pod has it whole. Its last switch port stands"
		particulars = p.link.switchName + ":" + p.link.port
	case p.link.taken:
		problem.reason, problem.summary, problem.fix = "taken_unheard", "left the host, as when a pod takes it whole, before any LLDP frame was heard", "Wait until the pod gives it back, or "+annotate
	case p.link.state == interfacestate.Stale:
		problem.state, problem.summary, problem.fix = fabricapi.Seen, "no longer hears its switch", "Check the link. The last switch port stands"
		particulars = p.link.switchName + ":" + p.link.port
	case p.link.state == interfacestate.Silent:
		problem.summary, problem.fix, particulars = "is silent, with no LLDP frame heard", "Turn LLDP on, or "+annotate, p.link.cause
	case p.link.state == interfacestate.Ambiguous:
		problem.summary, problem.fix = "hears several switches", "Stop the switch from passing on others' LLDP frames, or "+annotate
	default:
		problem.reason, problem.summary, problem.fix = "not_listening", "is not listened on for LLDP", "Run interface-discovery on the node with NET_RAW (chart: `agent.enabled` and `agent.lldp`), or "+annotate
	}
	if problem.detail = problem.summary; particulars != "" {
		problem.detail += ": " + particulars
	}
	// The annotation stands in for a switch that is not heard.
	return problem, problem.state == fabricapi.Seen || p.planned.nic == ""
}
