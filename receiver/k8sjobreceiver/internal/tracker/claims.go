package tracker

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/nics"
)

type claimKey struct{ namespace, name string }

func keyOfClaim(claim *nics.Claim) claimKey { return claimKey{claim.Namespace, claim.Name} }

// ClaimHandler takes a watch of ResourceClaims.
func (t *Tracker) ClaimHandler(namespace string, reader *nics.Reader) kube.Handler[*unstructured.Unstructured, nics.Claim] {
	s := t.spaces[namespace]
	t.mu.Lock()
	defer t.mu.Unlock()
	s.claims = s.claims.restarted()
	var denied denials
	setAccess := func(state access, now time.Time) {
		if s.claims != unwatched && s.claims != state {
			s.claims = state
			t.review(s, now)
		}
	}
	return kube.Handler[*unstructured.Unstructured, nics.Claim]{
		Trim:    reader.Claim,
		Changed: locked(t, func(claim *nics.Claim, _ time.Time) { t.putClaim(claim) }),
		Deleted: locked(t, func(claim *nics.Claim, _ time.Time) { delete(t.claims, keyOfClaim(claim)) }),
		Listed: locked(t, func(all []*nics.Claim, now time.Time) {
			present := make(map[claimKey]bool, len(all))
			for _, claim := range all {
				present[keyOfClaim(claim)] = true
				t.putClaim(claim)
			}
			for key := range t.claims {
				if !present[key] && t.spaceOf(key.namespace) == s {
					delete(t.claims, key)
				}
			}
			setAccess(denied.listed(), now)
		}),
		Stale: locked(t, func(cause error, now time.Time) { setAccess(denied.failed(cause, now), now) }),
	}
}

func (t *Tracker) putClaim(claim *nics.Claim) {
	key := keyOfClaim(claim)
	var flaws nics.Flaws
	if before := t.claims[key]; before != nil {
		flaws = before.Flaws
	}
	t.claims[key] = claim
	t.reportFlaws(record.Workload{Kind: record.Kind{Name: "ResourceClaim"}, Namespace: claim.Namespace, Name: claim.Name}, flaws, claim.Flaws)
	for _, p := range t.claimants[key] {
		if p.take(claim) && p.job != nil {
			t.touch(p.job)
		}
	}
}

// followClaims catches up with a pod that has changed, and that named the claims in before.
func (t *Tracker) followClaims(p *pod, before []string) {
	names := p.Details().Claims
	if !slices.Equal(before, names) {
		t.releaseClaims(p, before)
		for _, name := range names {
			key := claimKey{p.Namespace, name}
			t.claimants[key] = append(t.claimants[key], p)
		}
	}
	for _, name := range names {
		if claim := t.claims[claimKey{p.Namespace, name}]; claim != nil {
			p.take(claim)
		}
	}
}

func (t *Tracker) releaseClaims(p *pod, names []string) {
	for _, name := range names {
		key := claimKey{p.Namespace, name}
		if t.claimants[key] = slices.DeleteFunc(t.claimants[key], func(other *pod) bool { return other == p }); len(t.claimants[key]) == 0 {
			delete(t.claimants, key)
		}
	}
}

// take remembers a claim's NICs as the pod's, and reports whether that is news.
func (p *pod) take(claim *nics.Claim) bool {
	// A named claim may serve another pod before and after this one. For a pod on a node the
	// reservation proves nothing, since it may be in the name of a pod group.
	if !claim.Allocated || (p.Node == "" || p.Phase.Ended()) && !slices.Contains(claim.ReservedFor, p.UID) {
		return false
	}
	last, known := p.claimed[claim.Name]
	next := claim.Attachments.After(last)
	if p.claimed == nil {
		p.claimed = map[string]nics.Attachments{}
	}
	p.claimed[claim.Name] = next
	return !known || !next.Equal(last)
}

// attachments merges all sources of the pod's NICs.
func (p *pod) attachments() nics.Attachments {
	all := p.Multus
	for _, name := range p.Details().Claims {
		claimed, known := p.claimed[name]
		if !known && !p.Phase.Ended() && p.job.space.claims == listed {
			claimed.Unresolved = 1 // The watch of claims is behind that of pods.
		}
		all = all.Merge(claimed)
	}
	return all
}
