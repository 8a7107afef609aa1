// Package pods makes the small form in which pods are kept.
package pods

import (
	"cmp"
	"hash/maphash"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/nics"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/traits"
)

// Pod is what is kept of a pod. There may be 150,000, so what few of them need is in Rare.
type Pod struct {
	Facts
	Multus nics.Attachments
	// multusDigest stands for the annotations that Multus was last read from.
	multusDigest uint64
	// Rare is nil if it would be empty; Details reads it either way.
	Rare *Rare
}

// Facts are the comparable part of a Pod.
type Facts struct {
	UID, Name, Namespace, Node string
	Queue                      string
	Owner                      kinds.Owner
	HelperOf                   kinds.HelperSet
	Phase                      record.Phase
	// Start is zero unless the pod has run. DeleteBy is its deletionTimestamp.
	Start, End, DeleteBy Seconds
	HostNetwork          bool
	// Accelerator is set if it asks for a GPU, an RDMA device or the like.
	Accelerator bool
}

// Rare is what only some pods have.
type Rare struct {
	Problem record.Problem
	// BackingOff says that Problem's message may not name its cause.
	BackingOff bool
	Flaws      nics.Flaws
	// Claims are the names of its ResourceClaims.
	Claims []string
	Group  *Group
	// Stranger is its owner, if that is of no known kind.
	Stranger record.Workload
	// States has the pod's own state and then each container's, if the reader is asked for them.
	States []record.PodDetail
}

// Details gives the Rare part for reading.
func (p *Pod) Details() Rare {
	if p.Rare == nil {
		return Rare{}
	}
	return *p.Rare
}

// WantsFabric reports whether the pod has anything that only a serious workload asks for.
func (p *Pod) WantsFabric() bool { return p.Accelerator || p.Multus.Any() }

// Seconds is a time at the resolution that Kubernetes has, in a third of the room. 0 is unknown.
type Seconds int64

// SecondsOf converts a time; one that cannot be true is unknown.
func SecondsOf(at time.Time) Seconds {
	if !record.PlausibleTime(at) {
		return 0
	}
	return Seconds(at.Unix())
}

// Time converts back, to the zero time if unknown.
func (s Seconds) Time() time.Time {
	if s == 0 {
		return time.Time{}
	}
	return time.Unix(int64(s), 0).UTC()
}

// Reader holds the settings.
type Reader struct {
	Catalogue *kinds.Catalogue
	NICs      *nics.Reader
	Traits    traits.Reader
	// Accelerators are path.Match patterns for the names of extended resources.
	Accelerators []string
	// States asks for Rare.States.
	States bool

	seedOnce sync.Once
	seed     maphash.Seed
}

// Read trims a pod. It gives nil for a scheduler's placeholder, which only reserves room.
// last is the pod's last form, or nil; it saves parsing annotations that have not changed.
func (r *Reader) Read(pod *corev1.Pod, last *Pod, now time.Time) *Pod {
	// A pod that is kept must be followed to its end, whatever it calls itself later.
	if last == nil && isPlaceholder(pod) {
		return nil
	}
	rare := Rare{Claims: claimNames(pod)}
	small := &Pod{Facts: Facts{
		UID:         string(pod.UID),
		Name:        pod.Name,
		Namespace:   record.Shared(pod.Namespace),
		Node:        record.Shared(pod.Spec.NodeName),
		Queue:       record.Shared(queueOf(pod)),
		Owner:       r.Catalogue.OwnerOfPod(pod.OwnerReferences),
		HelperOf:    r.Catalogue.HelperOf(pod.Labels),
		HostNetwork: pod.Spec.HostNetwork,
		Accelerator: len(rare.Claims) > 0 || r.asksForAccelerator(&pod.Spec),
	}}
	small.readLife(pod, now)
	r.seedOnce.Do(func() { r.seed = maphash.MakeSeed() })
	if small.multusDigest = nics.MultusDigest(r.seed, pod.Annotations); last != nil && last.multusDigest == small.multusDigest {
		small.Multus, rare.Flaws = last.Multus, last.Details().Flaws
	} else {
		small.Multus, rare.Flaws = r.NICs.Multus(pod.Namespace, pod.Annotations)
	}
	rare.Problem, rare.BackingOff = problemOf(pod, small.Phase)
	if small.Owner.Kind == nil || small.Owner.Kind.Link {
		rare.Group = r.groupOf(pod)
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
			rare.Stranger = record.Workload{UID: string(owner.UID), Name: owner.Name, Namespace: small.Namespace, Kind: kinds.KindOf(owner)}
		}
	}
	if r.States {
		rare.States = statesOf(pod)
	}
	if !rare.empty() {
		small.Rare = new(rare)
	}
	return small
}

func (r *Rare) empty() bool {
	return r.Problem == record.Problem{} && r.Flaws == nics.Flaws{} && r.Claims == nil && r.Group == nil && r.Stranger.UID == "" && r.States == nil
}

func queueOf(pod *corev1.Pod) string {
	queue := traits.Queue(pod.Labels, pod.Annotations)
	if pod.Spec.SchedulerName == yuniKornScheduler {
		return cmp.Or(queue, pod.Labels["queue"])
	}
	return queue
}

// claimNames follows all three ways in which a pod names a claim.
func claimNames(pod *corev1.Pod) []string {
	var names []string
	for _, claim := range pod.Spec.ResourceClaims {
		if claim.ResourceClaimName != nil {
			names = append(names, *claim.ResourceClaimName)
		}
	}
	for _, generated := range pod.Status.ResourceClaimStatuses {
		if generated.ResourceClaimName != nil {
			names = append(names, *generated.ResourceClaimName)
		}
	}
	if extended := pod.Status.ExtendedResourceClaimStatus; extended != nil {
		names = append(names, extended.ResourceClaimName)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (r *Reader) asksForAccelerator(spec *corev1.PodSpec) bool {
	for _, containers := range [][]corev1.Container{spec.Containers, spec.InitContainers} {
		for i := range containers {
			// Kubernetes requires a limit for every extended resource.
			for name, quantity := range containers[i].Resources.Limits {
				if !quantity.IsZero() && r.isAccelerator(string(name)) {
					return true
				}
			}
		}
	}
	return slices.ContainsFunc(spec.Volumes, func(volume corev1.Volume) bool {
		return volume.HostPath != nil && strings.HasPrefix(volume.HostPath.Path, "/dev/infiniband")
	})
}

func (r *Reader) isAccelerator(resource string) bool {
	return strings.Contains(resource, "/") && slices.ContainsFunc(r.Accelerators, func(pattern string) bool {
		matched, _ := path.Match(pattern, resource) // Validation has refused bad patterns.
		return matched
	})
}
