package apisim

import (
	"bytes"
	"context"
	"io"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
)

// watcher is the body of a watch's response. It has no goroutine: the client's reads fetch the events.
type watcher struct {
	query
	server *Server
	ctx    context.Context
	// timeout is nil if the client asked for none.
	timeout <-chan time.Time
	changed chan struct{}

	// The server's mutex guards the rest.
	unread bytes.Buffer
	// next is the index of the resource's first event that is not yet in unread.
	next  int
	ended bool
}

// watch needs mu held.
func (s *Server) watch(ctx context.Context, q query) (io.ReadCloser, *metav1.Status) {
	streamedList := q.SendInitialEvents != nil && *q.SendInitialEvents
	if streamedList && s.pagedListsOnly {
		return nil, statusOf(apierrors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: "ListOptions"}, "sendInitialEvents", nil))
	}
	w := &watcher{query: q, server: s, ctx: ctx, changed: make(chan struct{}, 1)}
	if q.TimeoutSeconds != nil {
		w.timeout = time.After(time.Duration(*q.TimeoutSeconds) * time.Second)
	}
	from := s.resourceVersion
	if streamedList || q.ResourceVersion == "" || q.ResourceVersion == "0" {
		for _, e := range q.resource.objectsAt(from, q.namespace) {
			w.unread.Write(e.frame(watch.Added, q.format))
		}
	} else {
		var err error
		if from, err = strconv.Atoi(q.ResourceVersion); err != nil {
			return nil, statusOf(apierrors.NewBadRequest("resourceVersion: " + err.Error()))
		}
	}
	if streamedList {
		w.unread.Write(q.format.frame(watch.Bookmark, q.format.convert(initialEventsEnd(q.resource.kind, from))))
	}
	w.next = q.resource.countUpTo(from)
	q.resource.watchers[w] = struct{}{}
	if from < q.resource.oldestVersion {
		w.next = len(q.resource.events)
		w.end(expired())
	}
	return w, nil
}

func initialEventsEnd(kind schema.GroupVersionKind, resourceVersion int) Object {
	var bookmark Object = &unstructured.Unstructured{}
	if kind == PodKind() {
		bookmark = &corev1.Pod{}
	}
	bookmark.GetObjectKind().SetGroupVersionKind(kind)
	bookmark.SetResourceVersion(strconv.Itoa(resourceVersion))
	bookmark.SetAnnotations(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
	return bookmark
}

func (w *watcher) Read(buffer []byte) (int, error) {
	for {
		if n, err := w.readAvailable(buffer); n > 0 || err != nil {
			return n, err
		}
		select {
		case <-w.changed:
		case <-w.timeout:
			return 0, io.EOF
		case <-w.ctx.Done():
			return 0, w.ctx.Err()
		}
	}
}

func (w *watcher) readAvailable(buffer []byte) (int, error) {
	w.server.mu.Lock()
	defer w.server.mu.Unlock()
	w.fetch()
	if w.unread.Len() == 0 && !w.ended {
		return 0, nil
	}
	return w.unread.Read(buffer)
}

func (w *watcher) Close() error {
	w.server.mu.Lock()
	defer w.server.mu.Unlock()
	w.end(nil)
	return nil
}

// fetch encodes the events that the watch may be sent. It needs mu held.
func (w *watcher) fetch() {
	for r := w.resource; !w.ended && w.next < len(r.events); w.next++ {
		e := r.events[w.next]
		if r.heldAfter != 0 && e.resourceVersion > r.heldAfter {
			return
		}
		if e.in(w.namespace) {
			w.unread.Write(e.frame(e.eventType, w.format))
		}
	}
}

// end sends the earlier events first, so that what a client gets does not depend on when it reads. It needs mu held.
func (w *watcher) end(status *metav1.Status) {
	w.fetch()
	if status != nil {
		w.unread.Write(w.format.frame(watch.Error, status))
	}
	w.ended = true
	delete(w.resource.watchers, w)
	w.wake()
}

func (w *watcher) wake() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}
