package tracker

import (
	"cmp"
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/nics"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/pods"
)

// SetNetworksWatched says whether NetworkAttachmentDefinitions are watched from now on.
func (t *Tracker) SetNetworksWatched(watched bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.scopes {
		if s.networks = cmp.Or(s.networks, kube.Starting); !watched {
			s.networks = kube.Unwatched
		}
	}
}

// NetworkHandler takes a watch of NetworkAttachmentDefinitions. Only its first list is waited for, as they seldom change.
func (t *Tracker) NetworkHandler(namespace string) kube.Handler[*unstructured.Unstructured, nics.Definition] {
	covers := func(other string) bool { return namespace == metav1.NamespaceAll || other == namespace }
	setState := func(state kube.SyncState, now time.Time) {
		for _, s := range t.scopes {
			if covers(s.namespace) && !s.ready {
				s.networks = state
				t.resync(s, now)
			}
		}
	}
	return kube.Handler[*unstructured.Unstructured, nics.Definition]{
		Trim: nics.ReadDefinition,
		Changed: locked(t, func(d *nics.Definition, now time.Time) {
			t.networks.Put(d)
			t.applyNetworks(d.Since, now)
		}),
		Deleted: locked(t, func(d *nics.Definition, _ time.Time) { t.networks.Delete(d) }),
		Listed: locked(t, func(all []*nics.Definition, now time.Time) {
			before := maps.Clone(t.networks)
			maps.DeleteFunc(t.networks, func(_ string, d *nics.Definition) bool { return covers(d.Namespace) })
			for _, d := range all {
				t.networks.Put(d)
			}
			if !maps.EqualFunc(before, t.networks, func(a, b *nics.Definition) bool { return a.Master == b.Master && a.SharesMAC == b.SharesMAC }) {
				t.applyNetworks(time.Time{}, now)
			}
			setState(kube.Synced, now)
		}),
		Interrupted: locked(t, setState),
	}
}

// applyNetworks brings up to date the pods that were attached since a time, whose watch may be ahead of that of their networks.
func (t *Tracker) applyNetworks(since, now time.Time) {
	for _, p := range t.pods {
		if p.Multus.NICs == "" || attachedAt(p.Pod, now).Before(since) {
			continue
		}
		// The watch of pods reads the last version without the lock, so that must not change.
		next := *p.Pod
		if next.Multus.NICs = t.networks.WithMasters(p.Multus.NICs, attachedAt(p.Pod, now)); next.Multus.NICs != p.Multus.NICs {
			t.putPod(&next, now)
		} else if p.job != nil && len(t.networks.SharedMACs(p.Multus.NICs)) > 0 {
			t.podChanged(p)
		}
	}
}

func attachedAt(p *pods.Pod, now time.Time) time.Time {
	if p.Sandbox.Since == 0 {
		return now
	}
	return max(p.Sandbox.Since, p.Created).Time()
}
