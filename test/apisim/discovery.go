package apisim

import (
	"cmp"
	"maps"
	"slices"

	apidiscovery "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
)

// Aggregated discovery takes two requests, however many groups there are.
const discoveryContentType = discovery.AcceptV2

// discoveryReplies needs mu held.
func (s *Server) discoveryReplies() map[string][]byte {
	if s.discovery == nil {
		groups := s.groups()
		// The core group has no name, so it comes first.
		s.discovery = map[string][]byte{"/api": encodeGroups(groups[:1]), "/apis": encodeGroups(groups[1:])}
	}
	return s.discovery
}

func (s *Server) groups() []apidiscovery.APIGroupDiscovery {
	var groups []apidiscovery.APIGroupDiscovery
	for _, r := range slices.SortedFunc(maps.Values(s.served), func(a, b *resource) int {
		return cmp.Or(cmp.Compare(a.name.Group, b.name.Group), cmp.Compare(a.name.Version, b.name.Version), cmp.Compare(a.name.Resource, b.name.Resource))
	}) {
		if len(groups) == 0 || groups[len(groups)-1].Name != r.name.Group {
			groups = append(groups, apidiscovery.APIGroupDiscovery{ObjectMeta: metav1.ObjectMeta{Name: r.name.Group}})
		}
		group := &groups[len(groups)-1]
		if len(group.Versions) == 0 || group.Versions[len(group.Versions)-1].Version != r.name.Version {
			group.Versions = append(group.Versions, apidiscovery.APIVersionDiscovery{Version: r.name.Version})
		}
		scope := apidiscovery.ScopeNamespace
		if r.kind == NodeKind() {
			scope = apidiscovery.ScopeCluster
		}
		version := &group.Versions[len(group.Versions)-1]
		version.Resources = append(version.Resources, apidiscovery.APIResourceDiscovery{
			Resource: r.name.Resource, ResponseKind: new(metav1.GroupVersionKind(r.kind)), Scope: scope, Verbs: []string{"list", "watch"},
		})
	}
	return groups
}

func encodeGroups(groups []apidiscovery.APIGroupDiscovery) []byte {
	return encodeJSON(&apidiscovery.APIGroupDiscoveryList{
		TypeMeta: metav1.TypeMeta{APIVersion: apidiscovery.SchemeGroupVersion.String(), Kind: "APIGroupDiscoveryList"},
		Items:    groups,
	})
}
