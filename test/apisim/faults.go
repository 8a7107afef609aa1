package apisim

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// SetForbidden makes lists and watches of a kind get 403, or allows them again.
// It ends the open watches, which a real server would serve until they time out.
func (s *Server) SetForbidden(kind schema.GroupVersionKind, forbidden bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.resourceOf(kind)
	r.forbidden = forbidden
	if forbidden {
		r.endWatches(nil)
	}
}

// SetUnreachable ends all watches and refuses every connection, or accepts them again. Put and Delete still work.
func (s *Server) SetUnreachable(unreachable bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unreachable = unreachable
	if unreachable {
		for _, r := range s.resources {
			r.endWatches(nil)
		}
	}
}

// ExpireWatches ends the watches of the given kinds, or of all if none is given, with 410, so that clients list again.
// Events that were held back from those watches are never sent.
func (s *Server) ExpireWatches(kinds ...schema.GroupVersionKind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(kinds) == 0 {
		for kind := range s.resources {
			kinds = append(kinds, kind)
		}
	}
	for _, kind := range kinds {
		r := s.resourceOf(kind)
		r.oldestVersion = s.resourceVersion
		r.endWatches(expired())
	}
}

func expired() *metav1.Status {
	return statusOf(apierrors.NewResourceExpired("too old resource version"))
}

// HoldEvents keeps a kind's further events from its watches until ReleaseEvents. Lists, streamed or paged, stay current.
func (s *Server) HoldEvents(kind schema.GroupVersionKind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.resourceOf(kind); r.heldAfter == 0 {
		r.heldAfter = s.resourceVersion
	}
}

// ReleaseEvents sends what HoldEvents kept back, in order.
func (s *Server) ReleaseEvents(kind schema.GroupVersionKind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.resourceOf(kind)
	r.heldAfter = 0
	r.wakeWatchers()
}

// SetPagedListsOnly refuses to stream initial events, as a server without the WatchList feature does, or streams them again.
func (s *Server) SetPagedListsOnly(pagedListsOnly bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pagedListsOnly = pagedListsOnly
}

// HangListsByName leaves every further list of one name unanswered until its client gives up, as an overloaded server may.
func (s *Server) HangListsByName() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listsByNameHang = true
}
