// Package pods makes the small form in which pods are kept.
package pods

import (
	"cmp"
	"hash/maphash"
	"math"
	"slices"
	"strings"
	"sync"
	"time"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/jobmeta"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/nics"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/podgroups"
)

// Pod is what is kept of a pod. There may be 150,000, so what few of them need is in Extra.
type Pod struct {
	Core
	Sandbox Sandbox
	Multus  nics.Attachments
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
	ownerName                  unique.Handle[string]
	HelperOf                   kinds.HelperSet
	Phase                      record.Phase
	// Start is zero unless the pod has run. DeletionTime is its deletionTimestamp.
	Created, Start, End, DeletionTime UnixTime
	HostNetwork                       bool
	// MayLead is set if it has no owner, or is not restarted when it succeeds. Its result can then be that of the pods that it owns.
	MayLead bool
	// Accelerator is set if it asks for a GPU, an RDMA device or the like.
	Accelerator bool
	// RDMADevices counts those that it asks for on the fabric.
	RDMADevices uint8
	work        work
}

// Extra is what only some pods have.
type Extra struct {
	Problem record.Problem
	// BackingOff says that Problem's message may not name its cause.
	BackingOff bool
	Skipped    nics.SkipCounts
	// AwaitedNetworks has those that it asks Multus for, while it is on a node and has no sandbox.
	AwaitedNetworks []string
	// Claims are the names of its ResourceClaims.
	Claims []string
	// Group and Meta are read only if its owner is of no kind that can be a job.
	Group podgroups.Member
	Meta  jobmeta.Meta
	// UnknownOwner is its owner, if that is of no known kind.
	UnknownOwner *record.Workload
	// Daemon is set for a DaemonSet's pod and a static pod, which are part of their node and of no job.
	Daemon bool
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

// OwnerOrSelf describes what the pod's owner reference names, or the pod if it has none.
func (p *Pod) OwnerOrSelf() record.Workload {
	switch {
	case p.Owner.Kind != nil:
		return record.Workload{UID: p.Owner.UID, Name: p.ownerName.Value(), Namespace: p.Namespace, Kind: p.Owner.Kind.ID}
	case p.Extras().UnknownOwner != nil:
		return *p.Extra.UnknownOwner
	}
	return p.Describe()
}

// Describe names the pod.
func (p *Pod) Describe() record.Workload {
	return record.Workload{UID: p.UID, Name: p.Name, Namespace: p.Namespace, Kind: record.Kind{Name: "Pod"}}
}

// Active has the meaning that it has in Kubernetes: neither ended nor being deleted.
func (p *Pod) Active() bool { return !p.Phase.Ended() && p.DeletionTime == 0 }

// InGroup reports whether a label or annotation puts the pod in a group.
func (p *Pod) InGroup() bool { return p.Extra != nil && p.Extra.Group.Name != "" }

// WantsFabric reports whether the pod asks for an accelerator, an RDMA device or a Multus fabric network.
func (p *Pod) WantsFabric() bool { return p.Accelerator || p.RDMADevices > 0 || p.Multus.Any() }

// UsesNodeNICs reports whether the pod reaches the fabric even if it has no NIC of its own.
func (p *Pod) UsesNodeNICs() bool { return p.HostNetwork && p.Accelerator || p.RDMADevices > 0 }

// UnixTime is a time at the resolution that Kubernetes has, in 4 bytes. 0 is unknown.
type UnixTime uint32

// UnixTimeOf converts a time; one that cannot be true is unknown. One after 2106, as from an endless grace period, becomes that year.
func UnixTimeOf(at time.Time) UnixTime {
	if !record.PlausibleTime(at) {
		return 0
	}
	return UnixTime(min(at.Unix(), math.MaxUint32))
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
	Catalogue                 *kinds.Catalogue
	Groups                    *podgroups.Catalogue
	NICs                      *nics.Reader
	Meta                      jobmeta.Reader
	Accelerators, RDMADevices Resources
	// States asks for Extra.States.
	States bool

	seedOnce sync.Once
	seed     maphash.Seed
}

// Read trims a pod. It gives nil for a scheduler's placeholder, which only reserves room.
// last is the pod's previous version, or nil; it saves parsing annotations that have not changed.
func (r *Reader) Read(pod *corev1.Pod, last *Pod, now time.Time) *Pod {
	// A pod that is already kept stays kept, or labelling it as a placeholder would hide its end.
	if last == nil && podgroups.IsPlaceholder(pod) {
		return nil
	}
	extra := Extra{Claims: claimNames(pod)}
	small := &Pod{Core: Core{
		UID:         string(pod.UID),
		Name:        pod.Name,
		Namespace:   record.Intern(pod.Namespace),
		Node:        pod.Spec.NodeName,
		Queue:       record.Intern(cmp.Or(jobmeta.Queue(pod.Labels, pod.Annotations), podgroups.YuniKornQueue(pod))),
		Owner:       r.Catalogue.OwnerOfPod(pod.OwnerReferences),
		HelperOf:    r.Catalogue.HelperOf(pod.Labels),
		Created:     UnixTimeOf(pod.CreationTimestamp.Time),
		MayLead:     len(pod.OwnerReferences) == 0 || pod.Spec.RestartPolicy == corev1.RestartPolicyNever || pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure,
		HostNetwork: pod.Spec.HostNetwork,
		Accelerator: len(extra.Claims) > 0 || r.Accelerators.askedForBy(&pod.Spec) || mountsRDMADevices(&pod.Spec),
	}}
	small.Sandbox = sandboxOf(pod)
	r.seedOnce.Do(func() { r.seed = maphash.MakeSeed() })
	if small.multusDigest = nics.MultusDigest(r.seed, pod.Annotations); last != nil && last.multusDigest == small.multusDigest {
		small.Multus, extra.Skipped = last.Multus, last.Extras().Skipped
	} else {
		small.Multus, extra.Skipped = r.NICs.Multus(pod.Namespace, pod.Annotations, small.Accelerator)
	}
	small.RDMADevices = r.countRDMADevices(&pod.Spec, small.Multus.Excluded)
	small.work = r.workOf(pod, small.Multus.Any())
	small.readPhase(pod, now)
	extra.Problem, extra.BackingOff = problemOf(pod, small.Phase)
	if small.Phase == record.PodPending && small.Node != "" && small.Active() && !small.Sandbox.Made && !small.Multus.Reported {
		extra.AwaitedNetworks = nics.Requested(pod.Namespace, pod.Annotations)
	}
	small.readOwner(pod, &extra)
	if small.Owner.Kind == nil || small.Owner.Kind.Link {
		extra.Group, extra.Meta = r.Groups.GroupOf(pod), r.Meta.Read(pod)
	}
	if r.States {
		extra.States = statesOf(pod)
	}
	if !extra.empty() {
		small.Extra = new(extra)
	}
	return small
}

func (p *Pod) readOwner(pod *corev1.Pod, extra *Extra) {
	_, extra.Daemon = pod.Annotations[corev1.MirrorPodAnnotationKey]
	if len(pod.OwnerReferences) == 0 {
		return
	}
	owner := cmp.Or(metav1.GetControllerOfNoCopy(pod), &pod.OwnerReferences[0])
	if i := slices.IndexFunc(pod.OwnerReferences, func(o metav1.OwnerReference) bool { return string(o.UID) == p.Owner.UID }); i >= 0 && p.Owner.Known() {
		owner = &pod.OwnerReferences[i]
	}
	if p.Owner.Kind != nil {
		p.ownerName = unique.Make(record.Truncate(owner.Name))
		return
	}
	// The API server does not bound the fields of an owner reference, and one that cannot name a job counts as none.
	kind := kinds.KindOf(owner)
	kind.Group, kind.Name = record.Truncate(kind.Group), record.Truncate(kind.Name)
	extra.UnknownOwner = &record.Workload{UID: string(owner.UID), Name: owner.Name, Namespace: p.Namespace, Kind: kind}
	extra.Daemon = extra.Daemon || owner.Kind == "DaemonSet" || kind == record.Kind{Name: "Node"}
	if jobmeta.CheckName(owner.Name) != nil || jobmeta.CheckName(string(owner.UID)) != nil || strings.Contains(string(owner.UID), "/") {
		extra.UnknownOwner = nil
	}
}

func (e *Extra) empty() bool {
	return e.Problem == record.Problem{} && e.Skipped == nics.SkipCounts{} && e.AwaitedNetworks == nil && e.Claims == nil && e.Group.Name == "" &&
		e.Meta.Empty() && e.UnknownOwner == nil && !e.Daemon && e.States == nil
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
