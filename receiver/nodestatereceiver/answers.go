package nodestatereceiver

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"go.opentelemetry.io/collector/component"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/internal/answers"
	"github.com/fabricjobs/otelcol-cloudvision/internal/answers/kubeanswers"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver/internal/questions"
)

// This file turns what the receiver knows into the answers of fabric_api.

// answerer is what the receiver registers with fabric_api.
type answerer struct {
	*cache
	health *healthCache
	feed   feedAnswerer
	// queue is nil in no logs pipeline.
	queue *keyqueue.Queue[queueKey]
}

// feedAnswerer is a feed's part of the answers.
type feedAnswerer interface {
	// checkReads is about what the inventories depend on, and so comes before their checks. checkNodes comes after them.
	checkReads(ctx context.Context) []fabricapi.Check
	checkNodes(ctx context.Context, emptyNamespaces []string) []fabricapi.Check
	explain(ctx context.Context, node string) []fabricapi.Step
}

func (a *answerer) register(host component.Host, id component.ID) (unregister func()) {
	return fabricapi.Register(host, component.KindReceiver, id, fabricapi.Answerer{Checks: []fabricapi.CheckFunc{a.Check}, Stage: a, Watcher: a, Planner: a})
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
	if c.config.Source == sourceOTLP && !c.statesSynced() {
		return []string{"the agents have yet to report since the collector started or was cut off"}
	}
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
	steps := append(a.explain(subject.Name), a.feed.explain(ctx, subject.Name)...)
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
			State: fabricapi.Skipped, Reason: skipEmptyStatus.String(), Detail: "Its " + kind + " lists no usable NIC, so its last inventory stands",
			Fix: c.config.Source.fixEmpty(),
		})
	default:
		best := slices.MaxFunc(c.states[node], compareObjects)
		if c.config.Source != sourceOTLP {
			kind += " in " + best.namespace
		}
		steps = append(steps, fabricapi.Step{State: fabricapi.Seen, Detail: fmt.Sprintf("Its %s lists %s, of which `interface_type` takes %d",
			kind, fabricapi.Count(len(known.nics), "NIC"), len(known.interfaces(c.config.InterfaceType)))})
		for reason := range skipReasons {
			if count := int(best.skipped[reason]); count > 0 {
				steps = append(steps, fabricapi.Step{State: fabricapi.Skipped, Reason: reason.String(), Detail: "Left out of that object: " + fabricapi.Count(count, "value")})
			}
		}
	}
	for _, port := range known.physicalPorts(c.plannedFor(node)) {
		steps = append(steps, questions.ExplainPort(questions.Port{Port: port.Port, Node: node, CauseOfSilence: port.link.cause})...)
	}
	if behind := c.outOfStep(); behind != nil {
		steps = append(steps, fabricapi.Step{State: fabricapi.HeldBack, Reason: "watch", Names: behind, Detail: "It may have changed unseen, as " + fabricapi.List(behind), Fix: fabricapi.FixByCheck})
	}
	return steps
}

// fixEmpty says how to find out why a state object lists no NIC.
func (s source) fixEmpty() string {
	if s == sourceOTLP {
		return "Run `interface-discovery --print` on the node"
	}
	return "Look at that object's status, and at the log of the pod that writes it"
}

// fix says what makes the source write a node's state object.
func (s source) fix() string {
	if s == sourceOTLP {
		return questions.FixAgent
	}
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
	checks := slices.Concat(a.feed.checkReads(ctx), inventories, a.checkFabricMap())
	if a.config.PortHealth {
		checks = append(checks, a.health.check(a.nodesWithLinks())...)
	}
	checks = append(checks, a.feed.checkNodes(ctx, emptyNamespaces)...)
	if a.queue != nil {
		checks = append(checks, answers.CheckRefusals(a.queue.Refusals())...)
	}
	return checks
}

func (w *watches) checkReads(ctx context.Context) []fabricapi.Check {
	return kubeanswers.CheckReads(w.client.FailingReads(), w.cache.OutOfStep(ctx))
}

func (w *watches) checkNodes(ctx context.Context, emptyNamespaces []string) (checks []fabricapi.Check) {
	if len(emptyNamespaces) > 0 {
		missing := w.client.MissingNamespaces(ctx, emptyNamespaces)
		checks = append(checks, kubeanswers.CheckNamespaces(w.config.Namespaces.Names(), emptyNamespaces, missing, "state object"))
	}
	if notReady, err := w.client.NodesNotReady(ctx); err != nil {
		checks = append(checks, fabricapi.Check{Name: "nodes", Status: fabricapi.NotVerified, Detail: "Whether they are Ready cannot be read: " + record.Truncate(err.Error())})
	} else if notReady != nil {
		checks = append(checks, fabricapi.Check{
			Name: "nodes", Status: fabricapi.Warning, Fix: kubeanswers.FixNodeNotReady,
			Names: notReady, Detail: "These are not Ready, so their NICs and pods may have changed unseen: " + fabricapi.List(notReady),
		})
	}
	return checks
}

func (w *watches) explain(ctx context.Context, node string) []fabricapi.Step {
	// `check` tells of an error.
	if notReady, _ := w.client.NodesNotReady(ctx); !slices.Contains(notReady, node) {
		return nil
	}
	return []fabricapi.Step{{
		State: fabricapi.HeldBack, Reason: kubeanswers.ReasonNodeNotReady, Fix: kubeanswers.FixNodeNotReady,
		Detail: "It is not Ready, so its NICs and pods may have changed unseen",
	}}
}

func (s *agentServer) checkReads(ctx context.Context) []fabricapi.Check {
	return []fabricapi.Check{answers.CheckStorage(s.inbox.store.Probe(ctx))}
}

func (s *agentServer) checkNodes(context.Context, []string) []fabricapi.Check {
	return questions.CheckAgents(s.inbox.status())
}

func (s *agentServer) explain(_ context.Context, node string) []fabricapi.Step {
	return questions.ExplainAgent(s.inbox.status(), node)
}

// check also gives the namespaces that the settings name, and that hold no state object.
func (c *cache) check() (checks []fabricapi.Check, emptyNamespaces []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kind := c.config.Source.kinds()[0].Name
	source := fabricapi.Check{Name: "source", Status: fabricapi.Failed, Fix: c.config.Source.fix()}
	switch {
	case c.outOfStep() != nil:
		return []fabricapi.Check{{Name: "source", Status: fabricapi.NotVerified, Names: c.outOfStep(), Detail: "Its objects are not known, as " + fabricapi.List(c.outOfStep())}}, nil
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
	return slices.Concat([]fabricapi.Check{source, c.checkNodes(inventories)}, c.checkPorts(inventories), c.checkPlans()), emptyNamespaces
}

// checkNodes only warns, as a node without fabric NICs needs no inventory.
func (c *cache) checkNodes(inventories map[string]inventory) fabricapi.Check {
	without := slices.DeleteFunc(c.knownNodes(), func(node string) bool { return !inventories[node].empty() })
	switch {
	case len(without) > 0:
		return fabricapi.Check{
			Name: "inventories", Status: fabricapi.Warning, Names: without, Detail: "These nodes have no inventory: " + fabricapi.List(without),
			Fix: "If they have fabric NICs, run `fabricctl explain` on one",
		}
	case c.nodeWatch != kube.Synced:
		return fabricapi.Check{Name: "inventories", Status: fabricapi.NotVerified, Detail: "The watch of Nodes " + c.nodeWatch.String()}
	}
	return fabricapi.Check{Name: "inventories", Status: fabricapi.OK, Detail: "Every node has one"}
}

func (c *cache) checkPorts(inventories map[string]inventory) []fabricapi.Check {
	var ports []questions.Port
	for node, known := range inventories {
		for _, port := range known.physicalPorts(c.plannedFor(node)) {
			ports = append(ports, questions.Port{Port: port.Port, Node: node, CauseOfSilence: port.link.cause})
		}
	}
	return questions.CheckPorts(ports)
}

// nodesWithLinks gives those whose agent reports links, and so is new enough to report their health.
func (c *cache) nodesWithLinks() (nodes []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for node := range c.states {
		if slices.ContainsFunc(c.inventoryOf(node).links, func(l link) bool { return l.state == record.LinkUp || l.state == record.LinkDown }) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (c *healthCache) check(expected []string) []fabricapi.Check {
	c.mu.Lock()
	defer c.mu.Unlock()
	health := questions.Health{Installed: c.watches == nil || len(c.watches) > 0}
	for _, node := range expected {
		if n := c.nodes[node]; !n.reports() && (n == nil || n.err == nil) {
			health.Silent = append(health.Silent, node)
		}
	}
	for node, n := range c.nodes {
		if n.err != nil {
			health.Unusable = append(health.Unusable, fmt.Sprintf("%s (%v)", node, n.err))
		} else if n.reports() {
			health.Reporting++
		}
	}
	return questions.CheckHealth(health)
}

func (c *cache) checkPlans() []fabricapi.Check {
	return questions.CheckPlans(c.planErrors(), c.config.CablingFile, c.file.err)
}

// checkFabricMap needs no node, so the file can be checked before any agent runs.
func (c *cache) checkFabricMap() []fabricapi.Check {
	c.mu.Lock()
	defer c.mu.Unlock()
	return questions.CheckFabricMap(c.config.IBNetDiscoverFile, &c.fabric.Map, c.fabric.err)
}

// PlanErrors gives none while the nodes are not known, as each would seem unknown.
func (c *cache) PlanErrors(context.Context) ([]fabricapi.PlanError, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file.err != nil {
		return c.planErrors(), fmt.Errorf("cabling_file cannot be read: %w", c.file.err)
	}
	return c.planErrors(), nil
}

func (c *cache) planErrors() []fabricapi.PlanError {
	if !c.statesSynced() {
		return nil
	}
	annotations, file := c.rejectedRows()
	return append(answers.PlanErrors("the annotation "+cablingAnnotation, annotations), answers.PlanErrors(c.config.CablingFile, file)...)
}
