package apisim

import (
	"maps"
	"slices"
	"sort"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// resource is the history of one kind's objects. The server's mutex guards it.
type resource struct {
	kind schema.GroupVersionKind
	name schema.GroupVersionResource
	// events holds every write, oldest first.
	events []*event
	// uids holds the objects that exist, by key.
	uids     map[string]types.UID
	watchers map[*watcher]struct{}

	forbidden bool
	// heldAfter, if not 0, is the last resource version that watches may be sent.
	heldAfter int
	// oldestVersion is the oldest resource version from which a watch or a list can go on.
	oldestVersion int
}

// event is one write.
type event struct {
	eventType       watch.EventType
	object          Object
	resourceVersion int
	// frames caches the encoded watch event, since every restart of a receiver reads the same objects again.
	frames map[frameKey][]byte
}

type frameKey struct {
	eventType watch.EventType
	format    format
}

func newResource(kind schema.GroupVersionKind) *resource {
	name, _ := meta.UnsafeGuessKindToResource(kind)
	return &resource{kind: kind, name: name, uids: map[string]types.UID{}, watchers: map[*watcher]struct{}{}}
}

func keyOf(object Object) string { return object.GetNamespace() + "/" + object.GetName() }

func (r *resource) append(e *event) {
	r.events = append(r.events, e)
	if e.eventType == watch.Deleted {
		delete(r.uids, keyOf(e.object))
	} else {
		r.uids[keyOf(e.object)] = e.object.GetUID()
	}
	r.wakeWatchers()
}

// countUpTo gives the number of events at or before a resource version.
func (r *resource) countUpTo(resourceVersion int) int {
	return sort.Search(len(r.events), func(i int) bool { return r.events[i].resourceVersion > resourceVersion })
}

// objectsAt gives the last write of each object that existed at a resource version, in the order of their keys.
func (r *resource) objectsAt(resourceVersion int, namespace string) []*event {
	latest := map[string]*event{}
	for _, e := range r.events[:r.countUpTo(resourceVersion)] {
		if e.eventType == watch.Deleted {
			delete(latest, keyOf(e.object))
		} else if e.in(namespace) {
			latest[keyOf(e.object)] = e
		}
	}
	objects := make([]*event, 0, len(latest))
	for _, key := range slices.Sorted(maps.Keys(latest)) {
		objects = append(objects, latest[key])
	}
	return objects
}

func (r *resource) wakeWatchers() {
	for w := range r.watchers {
		w.wake()
	}
}

// endWatches ends the open watches, with an error event if status is not nil.
func (r *resource) endWatches(status *metav1.Status) {
	for w := range r.watchers {
		w.end(status)
	}
}

func (e *event) in(namespace string) bool {
	return namespace == metav1.NamespaceAll || namespace == e.object.GetNamespace()
}

func (e *event) frame(eventType watch.EventType, f format) []byte {
	key := frameKey{eventType, f}
	if e.frames == nil {
		e.frames = map[frameKey][]byte{}
	}
	if e.frames[key] == nil {
		e.frames[key] = f.frame(eventType, f.convert(e.object))
	}
	return e.frames[key]
}
