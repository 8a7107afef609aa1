package kube

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	// discoveryInterval leaves time to list a new kind within 30 s of its arrival.
	discoveryInterval = 15 * time.Second
	// discoveryPause is the least time between two passes.
	discoveryPause   = time.Second
	discoveryTimeout = 30 * time.Second
	// absenceProof outlasts the start of an API server, during which its discovery may lack CRDs that exist.
	absenceProof = 5 * time.Minute
)

// Served maps kinds to where the API server serves them.
type Served map[record.Kind]schema.GroupVersionResource

// Discover looks up the namespaced kinds again and again until ctx ends.
// It calls found after each successful pass with those that are served, each at its preferred version,
// and with those that are proven absent. A kind that is neither may only be out of sight.
func (c *Client) Discover(ctx context.Context, kinds []record.Kind, found func(served Served, absent []record.Kind)) {
	what := target{resource: "API discovery"}
	var served Served
	var lacking lackingSince
	for failures := 0; ; {
		wait := discoveryInterval - discoveryPause
		latest, lacks, err := c.discoverOnce(ctx, kinds, served)
		lacking = lacking.next(lacks)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			c.reporter.failed(what, err)
			wait = min(wait, time.Duration(failures)*discoveryPause)
			failures++
		default:
			c.reporter.recovered(what)
			served, failures = latest, 0
			found(served, lacking.proven())
		}
		if !sleep(ctx, discoveryPause, nil) || !sleep(ctx, wait, c.rediscover) {
			return
		}
	}
}

// lackingSince has the kinds that every pass has lacked since some time. A pass that fails begins the count anew.
type lackingSince map[record.Kind]time.Time

func (l lackingSince) next(lacks []record.Kind) lackingSince {
	next := make(lackingSince, len(lacks))
	for _, kind := range lacks {
		next[kind] = cmp.Or(l[kind], time.Now())
	}
	return next
}

func (l lackingSince) proven() (absent []record.Kind) {
	for kind, since := range l {
		if time.Since(since) >= absenceProof {
			absent = append(absent, kind)
		}
	}
	return absent
}

// sleep returns false if ctx has ended.
func sleep(ctx context.Context, duration time.Duration, wake <-chan struct{}) bool {
	select {
	case <-ctx.Done():
		return false
	case <-wake:
	case <-time.After(duration):
	}
	return true
}

// discoverOnce also gives the kinds that are not served, though all versions of their group could be read.
func (c *Client) discoverOnce(ctx context.Context, kinds []record.Kind, before Served) (_ Served, lacks []record.Kind, _ error) {
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	groups, lists, err := c.discovery.ServerGroupsAndResourcesWithContext(ctx)
	// A broken aggregated API, such as a metrics server that is down, must not hide the others.
	broken, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return nil, nil, err
	}
	resources := map[string][]metav1.APIResource{}
	for _, list := range lists {
		resources[list.GroupVersion] = list.APIResources
	}
	brokenGroups := map[string]bool{}
	for version := range broken {
		brokenGroups[version.Group] = true
	}
	served := Served{}
	for _, kind := range kinds {
		if _, unknown := broken[before[kind].GroupVersion()]; unknown {
			served[kind] = before[kind]
		} else if resource, ok := locate(kind, groups, resources); ok {
			served[kind] = resource
		} else if !brokenGroups[kind.Group] {
			lacks = append(lacks, kind)
		}
	}
	return served, lacks, nil
}

func locate(kind record.Kind, groups []*metav1.APIGroup, resources map[string][]metav1.APIResource) (schema.GroupVersionResource, bool) {
	index := slices.IndexFunc(groups, func(group *metav1.APIGroup) bool { return group.Name == kind.Group })
	if index < 0 {
		return schema.GroupVersionResource{}, false
	}
	// The server lists versions by preference. A kind need not be in its group's best one.
	for _, version := range groups[index].Versions {
		for _, resource := range resources[version.GroupVersion] {
			if resource.Kind == kind.Name && resource.Namespaced && !strings.Contains(resource.Name, "/") {
				return schema.GroupVersionResource{Group: kind.Group, Version: version.Version, Resource: resource.Name}, true
			}
		}
	}
	return schema.GroupVersionResource{}, false
}
