// Package apisim is a Kubernetes API server in memory, for running the real receivers under testing/synctest.
//
// It serves API discovery, lists and watches, and runs no controllers: a test puts and deletes whole objects,
// with UIDs of its own. Pods and Nodes are always served. Every kind but Node is namespaced, and has one version.
//
// A receiver reaches it without a socket. SetKubeconfig points auth_type: kubeConfig at an auth provider plugin
// of client-go that replaces the transport, and Server.Connect says which server a new client gets, so that
// tests can run in parallel.
package apisim

import (
	"fmt"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
)

// PodKind is the kind of pods.
func PodKind() schema.GroupVersionKind { return corev1.SchemeGroupVersion.WithKind("Pod") }

// NodeKind is the kind of Nodes.
func NodeKind() schema.GroupVersionKind { return corev1.SchemeGroupVersion.WithKind("Node") }

// Object is a pointer to one of client-go's types, or an *unstructured.Unstructured.
type Object interface {
	runtime.Object
	metav1.Object
}

// Server is a simulated API server. Its methods may be called from any goroutine of the bubble in which it was made.
type Server struct {
	mu        sync.Mutex
	resources map[schema.GroupVersionKind]*resource
	// served holds the resources that API discovery names.
	served map[schema.GroupVersionResource]*resource
	// discovery caches the replies of API discovery, by path.
	discovery       map[string][]byte
	resourceVersion int
	unreachable     bool
	pagedListsOnly  bool
	listsByNameHang bool
}

// New makes a server without objects, which serves pods, Nodes and the given kinds.
func New(kinds ...schema.GroupVersionKind) *Server {
	s := &Server{
		resources: map[schema.GroupVersionKind]*resource{},
		served:    map[schema.GroupVersionResource]*resource{},
		// A client takes version 0 to mean any version.
		resourceVersion: 1,
	}
	s.Serve(PodKind(), NodeKind())
	s.Serve(kinds...)
	return s
}

// Serve adds kinds, as installing their CRDs does.
func (s *Server) Serve(kinds ...schema.GroupVersionKind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, kind := range kinds {
		r := s.resourceOf(kind)
		s.served[r.name] = r
	}
	s.discovery = nil
}

// StopServing ends a kind's watches, and takes it out of API discovery. Its objects stay, for a later Serve.
func (s *Server) StopServing(kind schema.GroupVersionKind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.resourceOf(kind)
	delete(s.served, r.name)
	s.discovery = nil
	r.endWatches(nil)
}

// Put creates or replaces an object. It keeps a copy, and sets that copy's resource version.
func (s *Server) Put(object Object) error { return s.write(watch.Modified, object) }

// Delete removes an object. Watches get the given form as its last state.
func (s *Server) Delete(object Object) error { return s.write(watch.Deleted, object) }

func (s *Server) write(eventType watch.EventType, object Object) error {
	object, err := copyWithKind(object)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.resourceOf(object.GetObjectKind().GroupVersionKind())
	key := keyOf(object)
	uid, exists := r.uids[key]
	switch {
	case object.GetUID() == "":
		return fmt.Errorf("%s %s has no UID", r.kind.Kind, key)
	case exists && uid != object.GetUID():
		return fmt.Errorf("%s %s exists with the UID %s, not %s", r.kind.Kind, key, uid, object.GetUID())
	case !exists && eventType == watch.Deleted:
		return fmt.Errorf("%s %s does not exist", r.kind.Kind, key)
	case !exists:
		eventType = watch.Added
	}
	s.resourceVersion++
	object.SetResourceVersion(strconv.Itoa(s.resourceVersion))
	r.append(&event{eventType: eventType, object: object, resourceVersion: s.resourceVersion})
	return nil
}

// copyWithKind also gives an unstructured pod its Go type, without which it has no protobuf form.
func copyWithKind(object Object) (Object, error) {
	kinds, _, err := scheme.Scheme.ObjectKinds(object)
	if err != nil {
		return nil, err
	}
	if content, ok := object.(runtime.Unstructured); ok && kinds[0] == PodKind() {
		pod := &corev1.Pod{}
		return pod, runtime.DefaultUnstructuredConverter.FromUnstructured(content.UnstructuredContent(), pod)
	}
	copied := object.DeepCopyObject().(Object)
	copied.GetObjectKind().SetGroupVersionKind(kinds[0])
	return copied, nil
}

// resourceOf needs mu held.
func (s *Server) resourceOf(kind schema.GroupVersionKind) *resource {
	if s.resources[kind] == nil {
		s.resources[kind] = newResource(kind)
	}
	return s.resources[kind]
}
