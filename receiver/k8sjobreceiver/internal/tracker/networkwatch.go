package tracker

import (
	"cmp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/nics"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/pods"
)

// lacksNetwork reports whether a network is known not to exist.
func (t *Tracker) lacksNetwork(name string) bool {
	namespace, _, _ := strings.Cut(name, "/")
	return t.networksListed.HasAny(namespace, metav1.NamespaceAll) && t.networks.Get(name) == nil
}

// countRDMANICs counts those of the NICs for which their pod has asked for an RDMA resource.
func (t *Tracker) countRDMANICs(packed record.PackedNICs) (count int) {
	for nic := range packed.All() {
		isRDMA := nic.MAC.IsZero() || nic.RDMADevice != ""
		if d := t.networks.Get(nic.Network); d != nil {
			isRDMA = t.settings.RDMAResources.Has(d.Resource)
		}
		if isRDMA && nic.PCIAddress != "" {
			count++
		}
	}
	return count
}

// SetNetworksWatched says whether NetworkAttachmentDefinitions are watched from now on.
func (t *Tracker) SetNetworksWatched(watched bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.scopes {
		if s.networks = cmp.Or(s.networks, kube.Starting); !watched {
			s.networks = kube.Unwatched
		}
	}
	if !watched && len(t.networksListed) > 0 {
		t.networksListed.Clear()
		t.applyNetworkNames(time.Now())
	}
}

// NetworkHandler takes a watch of NetworkAttachmentDefinitions. Only its first list is waited for, as they seldom change.
func (t *Tracker) NetworkHandler(namespace string) kube.Handler[*unstructured.Unstructured, nics.Definition] {
	covers := func(other string) bool { return namespace == metav1.NamespaceAll || other == namespace }
	setState := func(state kube.SyncState, now time.Time) {
		if t.networksListed.Delete(namespace); state == kube.Synced {
			t.networksListed.Insert(namespace)
		}
		t.applyNetworkNames(now)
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
			t.applyNetworks(t.networks.Put(d), d.Since, now)
			t.applyNetworkNames(now)
		}),
		Deleted: locked(t, func(d *nics.Definition, now time.Time) {
			t.applyNetworks(t.networks.Delete(d), now, now)
			t.applyNetworkNames(now)
		}),
		Listed: locked(t, func(all []*nics.Definition, now time.Time) {
			t.applyNetworks(t.networks.Replace(all, covers), time.Time{}, now)
			setState(kube.Synced, now)
		}),
		Interrupted: locked(t, setState),
	}
}

// applyNetworks brings the pods up to date with a change that was made at some time from since on.
func (t *Tracker) applyNetworks(change nics.Change, since, now time.Time) {
	if change.Master {
		t.applyMasters(since, now)
	}
	if change.Resource {
		t.applyResources(now)
	}
}

// applyResources looks again at the pods whose RDMA devices may have come with their NICs.
func (t *Tracker) applyResources(now time.Time) {
	for _, p := range t.pods {
		if p.RDMADevices > 0 && p.Multus.NICs != "" {
			t.attachmentsChanged(p)
			t.noteHolding(p, now)
		}
	}
}

// applyMasters is for the pods that were attached since a time, whose watch may be ahead of that of their networks.
func (t *Tracker) applyMasters(since, now time.Time) {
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

// applyNetworkNames looks again at the pods that wait for their networks.
func (t *Tracker) applyNetworkNames(now time.Time) {
	for _, p := range t.pods {
		if p.Extra != nil && p.Extra.AwaitedNetworks != nil {
			t.putPod(new(*p.Pod), now)
		}
	}
}

func attachedAt(p *pods.Pod, now time.Time) time.Time {
	if p.Sandbox.Since == 0 {
		return now
	}
	return max(p.Sandbox.Since, p.Created).Time()
}
