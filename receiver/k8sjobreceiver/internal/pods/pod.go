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
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/jobmeta"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/nics"
)

// Pod is what is kept of a pod. There may be 150,000, so what few of them need is in Extra.
type Pod struct {
	Core
	Multus nics.Attachments
	// multusDigest is a hash of the annotations that Multus was last read from.
	multusDigest uint64
	// Extra is nil if it would be empty; Extras reads it either way.
	Extra *Extra
}

// Core is the comparable part of a Pod.
type Core struct {
	UID, Name, Namespace, Node string
	Queue                      string
	Owner                      kinds.Owner
	HelperOf                   kinds.HelperSet
	Phase                      record.Phase
	// Start is zero unless the pod has run. DeletionTime is its deletionTimestamp.
	Start, End, DeletionTime UnixTime
	HostNetwork              bool
	// Accelerator is set if it asks for a GPU, an RDMA device or the like.
	Accelerator bool
}

// Extra is what only some pods have.
type Extra struct {
	Problem record.Problem
	// BackingOff says that Problem's message may not name its cause.
	BackingOff bool
	Skipped    nics.SkipCounts
	// Claims are the names of its ResourceClaims.
	Claims []string
	Group  *Group
	// UnknownOwner is its owner, if that is of no known kind.
	UnknownOwner record.Workload
	// States has the pod's own state and then each container's, if the reader is asked for them.
	States []record.PodDetail
}

// Extras gives the Extra part for reading, also where it is nil.
func (p *Pod) Extras() Extra {
	if p.Extra == nil {
		return Extra{}
	}
	return *p.Extra
}

// WantsFabric reports whether the pod asks for an accelerator or a Multus fabric network.
func (p *Pod) WantsFabric() bool { return p.Accelerator || p.Multus.Any() }

// UnixTime is a time at the resolution that Kubernetes has, in 8 bytes. 0 is unknown.
type UnixTime int64

// UnixTimeOf converts a time; one that cannot be true is unknown.
func UnixTimeOf(at time.Time) UnixTime {
	if !record.PlausibleTime(at) {
		return 0
	}
	return UnixTime(at.Unix())
}

// Time converts back, to the zero time if unknown.
func (s UnixTime) Time() time.Time {
	if s == 0 {
		return time.Time{}
	}
	return time.Unix(int64(s), 0).UTC()
}

// Reader holds the settings.
type Reader struct {
	Catalogue *kinds.Catalogue
	NICs      *nics.Reader
	Meta      jobmeta.Reader
	// Accelerators are path.Match patterns for the names of extended resources.
	Accelerators []string
	// States asks for Extra.States.
	States bool

	seedOnce sync.Once
	seed     maphash.Seed
}

// Read trims a pod. It gives nil for a scheduler's placeholder, which only reserves room.
// last is the pod's previous version, or nil; it saves parsing annotations that have not changed.
func (r *Reader) Read(pod *corev1.Pod, last *Pod, now time.Time) *Pod {
	// A pod that is already kept stays kept, or labelling it as a placeholder would hide its end.
	if last == nil && isPlaceholder(pod) {
		return nil
	}
	extra := Extra{Claims: claimNames(pod)}
	small := &Pod{Core: Core{
		UID:         string(pod.UID),
		Name:        pod.Name,
		Namespace:   record.Intern(pod.Namespace),
		Node:        record.Intern(pod.Spec.NodeName),
		Queue:       record.Intern(queueOf(pod)),
		Owner:       r.Catalogue.OwnerOfPod(pod.OwnerReferences),
		HelperOf:    r.Catalogue.HelperOf(pod.Labels),
		HostNetwork: pod.Spec.HostNetwork,
		Accelerator: len(extra.Claims) > 0 || r.asksForAccelerator(&pod.Spec),
	}}
	small.readPhase(pod, now)
	r.seedOnce.Do(func() { r.seed = maphash.MakeSeed() })
	if small.multusDigest = nics.MultusDigest(r.seed, pod.Annotations); last != nil && last.multusDigest == small.multusDigest {
		small.Multus, extra.Skipped = last.Multus, last.Extras().Skipped
	} else {
		small.Multus, extra.Skipped = r.NICs.Multus(pod.Namespace, pod.Annotations)
	}
	extra.Problem, extra.BackingOff = problemOf(pod, small.Phase)
	if small.Owner.Kind == nil || small.Owner.Kind.Link {
		extra.Group = r.groupOf(pod)
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
			extra.UnknownOwner = record.Workload{UID: string(owner.UID), Name: owner.Name, Namespace: small.Namespace, Kind: kinds.KindOf(owner)}
		}
	}
	if r.States {
		extra.States = statesOf(pod)
	}
	if !extra.empty() {
		small.Extra = new(extra)
	}
	return small
}

func (e *Extra) empty() bool {
	return e.Problem == record.Problem{} && e.Skipped == nics.SkipCounts{} && e.Claims == nil && e.Group == nil && e.UnknownOwner.UID == "" && e.States == nil
}

func queueOf(pod *corev1.Pod) string {
	queue := jobmeta.Queue(pod.Labels, pod.Annotations)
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
		matched, _ := path.Match(pattern, resource) // Validate has checked the patterns.
		return matched
	})
}
