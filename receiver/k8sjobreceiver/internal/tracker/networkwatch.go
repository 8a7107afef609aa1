package tracker

import (
	"cmp"
	"maps"
	"path"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/nics"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/pods"
)

// networkNames has every NetworkAttachmentDefinition, and the namespaces for which that is sure.
type networkNames struct {
	// resources has the Resource of each, by namespace/name.
	resources map[string]string
	listed    sets.Set[string]
}

// lack reports whether a network is known not to exist.
func (n networkNames) lack(name string) bool {
	namespace, _, _ := strings.Cut(name, "/")
	_, defined := n.resources[name]
	return n.listed.HasAny(namespace, metav1.NamespaceAll) && !defined
}

// countRDMANICs counts those of the NICs for which their pod has asked for an RDMA resource.
func (t *Tracker) countRDMANICs(packed record.PackedNICs) (count int) {
	for nic := range packed.All() {
		resource, defined := t.defined.resources[nic.Network]
		if nic.PCIAddress != "" && (t.settings.RDMAResources.Has(resource) || !defined && (nic.MAC.IsZero() || nic.RDMADevice != "")) {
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
	if !watched && len(t.defined.listed) > 0 {
		t.defined.listed.Clear()
		t.applyNetworkNames(time.Now())
	}
}

// NetworkHandler takes a watch of NetworkAttachmentDefinitions. Only its first list is waited for, as they seldom change.
func (t *Tracker) NetworkHandler(namespace string) kube.Handler[*unstructured.Unstructured, nics.Definition] {
	covers := func(other string) bool { return namespace == metav1.NamespaceAll || other == namespace }
	setState := func(state kube.SyncState, now time.Time) {
		if t.defined.listed.Delete(namespace); state == kube.Synced {
			t.defined.listed.Insert(namespace)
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
			t.networks.Put(d)
			t.defined.resources[d.FullName()] = d.Resource
			t.applyNetworks(d.Since, now)
			t.applyNetworkNames(now)
		}),
		Deleted: locked(t, func(d *nics.Definition, now time.Time) {
			t.networks.Delete(d)
			delete(t.defined.resources, d.FullName())
			t.applyNetworkNames(now)
		}),
		Listed: locked(t, func(all []*nics.Definition, now time.Time) {
			before := maps.Clone(t.networks)
			maps.DeleteFunc(t.networks, func(_ string, d *nics.Definition) bool { return covers(d.Namespace) })
			maps.DeleteFunc(t.defined.resources, func(name, _ string) bool { return covers(path.Dir(name)) })
			for _, d := range all {
				t.networks.Put(d)
				t.defined.resources[d.FullName()] = d.Resource
			}
			if !maps.EqualFunc(before, t.networks, func(a, b *nics.Definition) bool { return a.Master == b.Master && a.SharesMAC == b.SharesMAC }) {
				t.applyNetworks(time.Time{}, now)
			}
			for _, p := range t.pods {
				if p.RDMADevices > 0 && p.Multus.NICs != "" {
					t.attachmentsChanged(p)
					t.noteHolding(p, now)
				}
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
