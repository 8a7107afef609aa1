package nodestatereceiver

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/internal/cabling"
	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/sharedreceiver"
)

// scope is what one watch of state objects covers.
type scope struct {
	kind      record.Kind
	namespace string
}

func (s scope) covers(object *stateObject) bool {
	return s.kind == object.kind && (s.namespace == metav1.NamespaceAll || s.namespace == object.namespace)
}

// queueKey is a node whose snapshot or whose health is to be sent, the subject of a marker, or the watermark.
type queueKey struct {
	node, health string
	marker       record.Subject
	watermark    bool
}

func (k queueKey) String() string { return cmp.Or(k.node, k.health, string(k.marker), "watermark") }

// cache has the Nodes and state objects that the watches have seen. It does not know what was sent.
type cache struct {
	config *Config
	report *telemetry
	// changed is called for each snapshot or marker that may be new. It is set before the first watch starts, and must not block.
	changed func(queueKey)
	// missing is set at the same time, and called when a watch may have missed changes since the given time.
	missing func(since time.Time)
	// listed is set at the same time, and called whenever all state objects are known.
	listed func()

	// mu guards all that follows, and is held while the functions above are called.
	mu     sync.Mutex
	scopes map[scope]kube.SyncState
	// states has the state objects of each node that has any, and stateNames those nodes' names.
	states     map[string][]*stateObject
	stateNames *cabling.Nodes
	// agents has the agent's objects, if the source is another.
	agents    map[string][]*stateObject
	nodes     map[string]plan
	nodeWatch kube.SyncState
	file      filePlan
	fabric    fabricMap
	// unsettled has the sources of switch ports that have yet to list. Snapshots wait for them while awaiting is set.
	unsettled sets.Set[scope]
	awaiting  bool
	// uncheckedPlans has the nodes whose annotation has yet to be compared with their NICs.
	uncheckedPlans sets.Set[string]
	// dirty has the nodes that changed is yet to be called for.
	dirty sets.Set[string]
	// markerDue is set from a list of state objects until the marker that follows their snapshots.
	markerDue bool
	// partial is set while the lists may lack nodes that exist, so that no marker can be sent.
	partial bool
	// These are nil unless the gauge is in use. Their slices are never changed in place.
	lastKnown   map[string]inventory
	unlistedPFs map[string][]record.Interface
	holders     sharedreceiver.HolderFinder
}

func newCache(config *Config, report *telemetry) *cache {
	return &cache{
		config: config, report: report, changed: func(queueKey) {}, missing: func(time.Time) {}, listed: func() {},
		states: map[string][]*stateObject{}, stateNames: cabling.NewNodes(), agents: map[string][]*stateObject{}, nodes: map[string]plan{},
		unsettled: sets.New[scope](), uncheckedPlans: sets.New[string](), dirty: sets.New[string](),
	}
}

// snapshot gives all that is known of a node.
func (c *cache) snapshot(node string) *record.NodeSnapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	snapshot := &record.NodeSnapshot{Name: node, NodeGone: c.nodeWatch == kube.Synced && !c.hasNode(node)}
	if len(c.states[node]) == 0 {
		snapshot.StateGone = c.statesSynced()
		return snapshot
	}
	best := slices.MaxFunc(c.states[node], compareObjects)
	snapshot.Kind, snapshot.Namespace = best.kind, best.namespace
	known := c.inventoryOf(node)
	snapshot.Interfaces, snapshot.Ports = known.interfaces(c.config.InterfaceType), known.ports(c.plannedFor(node), c.config.InterfaceType)
	snapshot.CablesUnknown = len(c.unsettled) > 0
	return snapshot
}

// marker lists the names that exist, or is nil if some may be missing.
func (c *cache) marker(subject record.Subject) *record.Marker {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.partial:
	case subject == record.SubjectNodes && c.nodeWatch == kube.Synced:
		return &record.Marker{Subject: subject, Keys: c.nodeNames()}
	case subject == record.SubjectNodeStates && c.statesSynced():
		kinds := slices.DeleteFunc(c.config.Source.kinds(), func(kind record.Kind) bool {
			return c.scopes[scope{kind, c.config.Namespaces.ToWatch()[0]}] == kube.Unwatched
		})
		return &record.Marker{
			Subject: subject,
			Scope:   record.Scope{Kinds: kinds, Namespaces: c.config.Namespaces.Names()},
			Keys:    slices.Sorted(maps.Keys(c.states)),
		}
	}
	return nil
}

// setPartial has the markers sent once they can be.
func (c *cache) setPartial(partial bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.partial
	if c.partial = partial; before && !partial {
		c.changed(queueKey{marker: record.SubjectNodes})
		c.notifyWithMarker()
	}
}

// inStep reports whether every change to an inventory or a cable is being seen. A watch that is forbidden for good adds none.
func (c *cache) inStep() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.statesSynced() && len(c.unsettled) == 0 && len(c.dirty) == 0 && !c.nodeWatch.Syncing() &&
		!slices.ContainsFunc(slices.Collect(maps.Values(c.scopes)), kube.SyncState.Syncing)
}

// setScopes says which watches of state objects there are from now on.
func (c *cache) setScopes(scopes []scope) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.scopes
	c.scopes = map[scope]kube.SyncState{}
	for _, scope := range scopes {
		if c.scopes[scope] = cmp.Or(before[scope], kube.Starting); before[scope] == kube.Unwatched && c.isAgentBesideOperator(scope.kind) {
			c.unsettled.Insert(scope)
		}
		delete(before, scope)
	}
	for stopped := range before {
		c.cableSourceSettled(stopped)
		// A watch that stops proves no deletion, so its objects stay, with an unknown inventory.
		for _, object := range c.objectsIn(stopped) {
			c.put(&stateObject{node: object.node, kind: object.kind, namespace: object.namespace})
		}
	}
	c.notifyWithMarker()
}

func (c *cache) statesListed(scope scope, objects []*stateObject) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.scopes[scope] == kube.Unwatched {
		return
	}
	listed := make(map[*stateObject]bool, len(objects))
	for _, object := range objects {
		c.put(object)
		listed[object] = true
	}
	for _, object := range c.objectsIn(scope) {
		if !listed[object] {
			c.remove(object)
		}
	}
	c.scopes[scope] = kube.Synced
	c.cableSourceSettled(scope)
	c.notifyWithMarker()
}

func (c *cache) stateChanged(scope scope, object *stateObject) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.scopes[scope] != kube.Unwatched {
		c.put(object)
		c.notify()
	}
}

func (c *cache) stateDeleted(object *stateObject) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(object)
	c.notify()
}

// statesCaughtUp is for a source that makes up for an interruption with changes, and not with a list.
func (c *cache) statesCaughtUp(scope scope) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.scopes[scope] = kube.Synced
	c.notifyWithMarker()
}

func (c *cache) statesInterrupted(scope scope, state kube.SyncState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.scopes[scope] != kube.Unwatched {
		if c.scopes[scope] = state; state == kube.Forbidden {
			c.cableSourceSettled(scope)
		}
		c.notify()
	}
}

// The methods below need mu held.

func (c *cache) statesSynced() bool {
	synced := false
	for scope, state := range c.scopes {
		if !c.isAgentBesideOperator(scope.kind) {
			if synced = state == kube.Synced; !synced {
				break
			}
		}
	}
	return synced
}

func (c *cache) objectsIn(scope scope) []*stateObject {
	var covered []*stateObject
	for _, objects := range c.objectsOf(scope.kind) {
		for _, object := range objects {
			if scope.covers(object) {
				covered = append(covered, object)
			}
		}
	}
	return covered
}

func (c *cache) put(object *stateObject) {
	byNode := c.objectsOf(object.kind)
	objects := byNode[object.node]
	index := slices.IndexFunc(objects, object.sameObject)
	if index < 0 {
		if byNode[object.node] = append(objects, object); objects == nil && !c.isAgentBesideOperator(object.kind) {
			c.nameChanged(object.node)
		}
		c.report.noteSkipped(object, skipCounts{})
		c.dirty.Insert(object.node)
		return
	}
	before := objects[index]
	objects[index] = object
	c.report.noteSkipped(object, before.skipped)
	if !before.sameContent(object) {
		c.dirty.Insert(object.node)
	}
}

func (c *cache) remove(object *stateObject) {
	byNode := c.objectsOf(object.kind)
	if rest := slices.DeleteFunc(byNode[object.node], object.sameObject); len(rest) > 0 {
		byNode[object.node] = rest
	} else if delete(byNode, object.node); !c.isAgentBesideOperator(object.kind) {
		c.nameChanged(object.node)
	}
	c.dirty.Insert(object.node)
}

// notify waits until each watch has listed or failed. Otherwise, at each start, a leftover object in the
// namespace that is listed first would be sent in place of the node's newer one.
func (c *cache) notify() {
	for scope, state := range c.scopes {
		if state == kube.Starting && !c.isAgentBesideOperator(scope.kind) {
			return
		}
	}
	if c.awaiting && len(c.unsettled) > 0 {
		return
	}
	for node := range c.dirty {
		c.checkPlan(node)
		c.changed(queueKey{node: node})
		if c.lastKnown != nil {
			c.updateLastKnown(node)
		}
	}
	c.dirty = sets.New[string]()
	if !c.statesSynced() {
		return
	}
	if c.markerDue {
		c.markerDue = false
		c.changed(queueKey{marker: record.SubjectNodeStates})
	}
	c.listed()
}

func (c *cache) notifyWithMarker() {
	c.markerDue = true
	c.notify()
}
