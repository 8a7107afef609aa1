package nodestatereceiver

import (
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// scope is what one watch of state objects covers.
type scope struct {
	kind      record.Kind
	namespace string
}

func (s scope) covers(object *state) bool {
	return s.kind == object.kind && (s.namespace == metav1.NamespaceAll || s.namespace == object.namespace)
}

// freshness says how far a watch can be trusted. Only a current one shows that an object is absent.
type freshness int

const (
	// starting is a watch whose first list has neither come nor failed.
	starting freshness = iota
	current
	stale
)

// topic is something that the cache can be asked about: a node's snapshot, or else a marker.
type topic struct {
	node   string
	marker record.Subject
}

func (t topic) String() string { return t.node + string(t.marker) }

// cache is what is true of the nodes now. It knows nothing of what was sent.
type cache struct {
	config  *Config
	skipped func(object *state, before skipCounts)
	// changed is told of each topic that may have a new answer. It is set before the first watch starts, and must not block.
	changed func(topic)
	// lastKnown is set with changed, and only if the metric is in use.
	lastKnown *lastKnown

	// mu guards all that follows, and is held while the three above are called.
	mu     sync.Mutex
	scopes map[scope]freshness
	// states has the state objects of each node that has any.
	states       map[string][]*state
	nodes        sets.Set[string]
	nodesCurrent bool
	// unannounced has the nodes that changed is yet to be told of.
	unannounced sets.Set[string]
}

func newCache(config *Config, skipped func(object *state, before skipCounts)) *cache {
	return &cache{
		config: config, skipped: skipped,
		states: map[string][]*state{}, nodes: sets.New[string](), unannounced: sets.New[string](),
	}
}

// snapshot gives all that is known of a node.
func (c *cache) snapshot(node string) *record.NodeSnapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	snapshot := &record.NodeSnapshot{Name: node, NodeGone: c.nodesCurrent && !c.nodes.Has(node)}
	if len(c.states[node]) == 0 {
		snapshot.StateGone = c.statesCurrent()
		return snapshot
	}
	best := slices.MaxFunc(c.states[node], compareStates)
	snapshot.Kind, snapshot.Namespace = best.kind, best.namespace
	snapshot.Interfaces = best.interfaces(c.config.InterfaceType)
	return snapshot
}

// marker lists the names that exist, or is nil if some may be missing.
func (c *cache) marker(subject record.Subject) *record.Marker {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case subject == record.SubjectNodes && c.nodesCurrent:
		return &record.Marker{Subject: subject, Keys: sets.List(c.nodes)}
	case subject == record.SubjectNodeStates && c.statesCurrent():
		kinds := slices.DeleteFunc(c.config.Source.kinds(), func(kind record.Kind) bool {
			_, watched := c.scopes[scope{kind, c.config.Namespaces.ToWatch()[0]}]
			return !watched
		})
		return &record.Marker{
			Subject: subject,
			Scope:   record.Scope{Kinds: kinds, Namespaces: c.config.Namespaces.Names()},
			Keys:    slices.Sorted(maps.Keys(c.states)),
		}
	}
	return nil
}

// expect says which watches of state objects there are from now on.
func (c *cache) expect(scopes []scope) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.scopes
	c.scopes = map[scope]freshness{}
	for _, scope := range scopes {
		c.scopes[scope] = before[scope]
		delete(before, scope)
	}
	for stopped := range before {
		// Nobody saw these deleted, so they still count as present, but what they say can no longer be trusted.
		for _, object := range c.statesIn(stopped) {
			c.put(&state{node: object.node, kind: object.kind, namespace: object.namespace})
		}
	}
	c.announceWithMarker()
}

func (c *cache) statesListed(scope scope, objects []*state) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.expects(scope) {
		return
	}
	listed := make(map[*state]bool, len(objects))
	for _, object := range objects {
		c.put(object)
		listed[object] = true
	}
	for _, object := range c.statesIn(scope) {
		if !listed[object] {
			c.remove(object)
		}
	}
	c.scopes[scope] = current
	c.announceWithMarker()
}

func (c *cache) stateChanged(scope scope, object *state) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.expects(scope) {
		c.put(object)
		c.announce()
	}
}

func (c *cache) stateDeleted(object *state) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(object)
	c.announce()
}

func (c *cache) statesStale(scope scope) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.expects(scope) {
		c.scopes[scope] = stale
		c.announce()
	}
}

func (c *cache) nodesListed(names []*string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.nodes
	c.nodes, c.nodesCurrent = make(sets.Set[string], len(names)), true
	for _, name := range names {
		c.nodes.Insert(*name)
	}
	for node := range before {
		if !c.nodes.Has(node) {
			c.unannounced.Insert(node)
		}
	}
	for node := range c.states {
		// The first list has not brought back a Node: nothing was said of any before it.
		if !before.Has(node) && (len(before) > 0 || !c.nodes.Has(node)) {
			c.unannounced.Insert(node)
		}
	}
	c.announce()
	c.changed(topic{marker: record.SubjectNodes})
}

func (c *cache) nodeSeen(node string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.nodes.Has(node) {
		return
	}
	c.nodes.Insert(node)
	// A Node that is known to have no state object has no inventory to speak of.
	if len(c.states[node]) > 0 || !c.statesCurrent() {
		c.unannounced.Insert(node)
		c.announce()
	}
}

// nodeDeleted is news even without a state object: the processor may remember the node from before a restart.
func (c *cache) nodeDeleted(node string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nodes.Delete(node)
	c.unannounced.Insert(node)
	c.announce()
}

func (c *cache) nodesStale() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nodesCurrent = false
}

// The methods below need mu held.

func (c *cache) expects(scope scope) bool {
	_, found := c.scopes[scope]
	return found
}

func (c *cache) anyWatch(is freshness) bool {
	for _, freshness := range c.scopes {
		if freshness == is {
			return true
		}
	}
	return false
}

func (c *cache) statesCurrent() bool {
	return c.anyWatch(current) && !c.anyWatch(starting) && !c.anyWatch(stale)
}

func (c *cache) statesIn(scope scope) []*state {
	var covered []*state
	for _, objects := range c.states {
		for _, object := range objects {
			if scope.covers(object) {
				covered = append(covered, object)
			}
		}
	}
	return covered
}

func (c *cache) put(object *state) {
	objects := c.states[object.node]
	index := slices.IndexFunc(objects, object.sameObject)
	if index < 0 {
		c.states[object.node] = append(objects, object)
		c.skipped(object, skipCounts{})
		c.unannounced.Insert(object.node)
		return
	}
	before := objects[index]
	objects[index] = object
	c.skipped(object, before.skipped)
	if !before.sameContent(object) {
		c.unannounced.Insert(object.node)
	}
}

func (c *cache) remove(object *state) {
	if rest := slices.DeleteFunc(c.states[object.node], object.sameObject); len(rest) > 0 {
		c.states[object.node] = rest
	} else {
		delete(c.states, object.node)
	}
	c.unannounced.Insert(object.node)
}

// announce waits for every watch's first answer, or a leftover object in the namespace
// that is listed first would stand in for the real one at each start.
func (c *cache) announce() {
	if c.anyWatch(starting) {
		return
	}
	for node := range c.unannounced {
		c.changed(topic{node: node})
		if c.lastKnown != nil {
			c.lastKnown.note(node, c.states[node])
		}
	}
	c.unannounced = sets.New[string]()
}

func (c *cache) announceWithMarker() {
	c.announce()
	if c.statesCurrent() {
		c.changed(topic{marker: record.SubjectNodeStates})
	}
}
