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
	s := t.scopes[namespace]
	t.mu.Lock()
	defer t.mu.Unlock()
	setState := func(state kube.SyncState, now time.Time) {
		if s.claims != kube.Unwatched && s.claims != state {
			s.claims = state
			t.resync(s, now)
		}
	}
	setState(s.claims.Restarted(), time.Now())
	return kube.Handler[*unstructured.Unstructured, nics.Claim]{
		Trim:    reader.Claim,
		Changed: locked(t, t.putClaim),
		Deleted: locked(t, func(claim *nics.Claim, _ time.Time) { delete(t.claims, keyOfClaim(claim)) }),
		Listed: locked(t, func(all []*nics.Claim, now time.Time) {
			present := make(map[claimKey]bool, len(all))
			for _, claim := range all {
				present[keyOfClaim(claim)] = true
				t.putClaim(claim, now)
			}
			for key := range t.claims {
				if !present[key] && t.scopeOf(key.namespace) == s {
					delete(t.claims, key)
				}
			}
			setState(kube.Synced, now)
		}),
		Interrupted: locked(t, setState),
	}
}

func (t *Tracker) putClaim(claim *nics.Claim, now time.Time) {
	key := keyOfClaim(claim)
	var skipped nics.SkipCounts
	if before := t.claims[key]; before != nil {
		skipped = before.Skipped
	}
	t.claims[key] = claim
	t.reportSkippedValues(record.Workload{Kind: record.Kind{Name: "ResourceClaim"}, Namespace: claim.Namespace, Name: claim.Name}, skipped, claim.Skipped)
	for _, p := range t.claimPods[key] {
		if !p.applyClaim(claim) {
			continue
		}
		t.attachmentsChanged(p)
		if t.noteHolding(p, now); p.job != nil {
			t.podChanged(p)
		} else {
			t.assignIfSynced(p, now)
		}
	}
}

// updateClaims indexes a changed pod under its claims, and gives it their NICs. It used to name those in before.
func (t *Tracker) updateClaims(p *pod, before []string) {
	names := p.Extras().Claims
	if !slices.Equal(before, names) {
		t.releaseClaims(p, before)
		for _, name := range names {
			key := claimKey{p.Namespace, name}
			t.claimPods[key] = append(t.claimPods[key], p)
		}
	}
	for _, name := range names {
		if claim := t.claims[claimKey{p.Namespace, name}]; claim != nil {
			p.applyClaim(claim)
		}
	}
}

func (t *Tracker) releaseClaims(p *pod, names []string) {
	for _, name := range names {
		key := claimKey{p.Namespace, name}
		if t.claimPods[key] = slices.DeleteFunc(t.claimPods[key], func(other *pod) bool { return other == p }); len(t.claimPods[key]) == 0 {
			delete(t.claimPods, key)
		}
	}
}

// applyClaim remembers a claim's NICs as the pod's, and reports whether they changed.
func (p *pod) applyClaim(claim *nics.Claim) bool {
	// A named claim may serve another pod before and after this one. For a pod on a node the
	// reservation proves nothing, since it may be in the name of a pod group.
	if !claim.Allocated || (p.Node == "" || p.Phase.Ended()) && !slices.Contains(claim.ReservedFor, p.UID) {
		return false
	}
	last, known := p.claimed[claim.Name]
	next := claim.Attachments.CarryOver(last, p.Active())
	if p.claimed == nil {
		p.claimed = map[string]nics.Attachments{}
	}
	p.claimed[claim.Name] = next
	return !known || !next.Equal(last)
}

// attachments merges all sources of the pod's NICs. With awaitClaims, a claim that has not been seen counts as unresolved.
func (p *pod) attachments(awaitClaims bool) nics.Attachments {
	if p.Extra == nil || len(p.Extra.Claims) == 0 {
		return p.Multus
	}
	var all nics.Attachments
	for _, name := range p.Extra.Claims {
		claimed, known := p.claimed[name]
		if !known && !p.Phase.Ended() && awaitClaims {
			claimed.Unresolved, claimed.Unaddressed = 1, 1 // The watch of claims is behind that of pods.
		}
		all = all.Merge(claimed)
	}
	return all.WithMultus(p.Multus)
}
