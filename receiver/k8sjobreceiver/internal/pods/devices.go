package pods

import (
	"math"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Resources are path.Match patterns, in lower case, for the names of extended resources.
type Resources []string

// NewResources takes patterns in any letter case.
func NewResources(patterns []string) Resources {
	resources := make(Resources, len(patterns))
	for i, pattern := range patterns {
		resources[i] = strings.ToLower(pattern)
	}
	return resources
}

func (r Resources) askedForBy(spec *corev1.PodSpec) bool {
	for _, containers := range [][]corev1.Container{spec.Containers, spec.InitContainers} {
		for i := range containers {
			if r.inLimitsOf(&containers[i]) {
				return true
			}
		}
	}
	return false
}

// inLimitsOf needs no requests, as Kubernetes requires a limit for every extended resource.
func (r Resources) inLimitsOf(container *corev1.Container) bool {
	for name, quantity := range container.Resources.Limits {
		if !quantity.IsZero() && r.Has(string(name)) {
			return true
		}
	}
	return false
}

// Has reports whether a pattern matches the resource.
func (r Resources) Has(resource string) bool {
	return strings.Contains(resource, "/") && slices.ContainsFunc(r, func(pattern string) bool {
		matched, _ := path.Match(pattern, strings.ToLower(resource)) // Validate has checked the patterns.
		return matched
	})
}

// countRDMADevices takes the device of a pod without a GPU, such as a storage server's, to be for its network if that is left out.
func (r *Reader) countRDMADevices(spec *corev1.PodSpec, hasExcludedNetwork bool) uint8 {
	hasGPU := func(container corev1.Container) bool {
		for name, quantity := range container.Resources.Limits {
			if !quantity.IsZero() && r.Accelerators.Has(string(name)) && !r.RDMADevices.Has(string(name)) {
				return true
			}
		}
		return false
	}
	switch {
	case len(r.RDMADevices) == 0 || hasExcludedNetwork && !slices.ContainsFunc(spec.Containers, hasGPU):
		return 0
	case mountsRDMADevices(spec):
		return math.MaxUint8
	}
	// An init container's devices go on to the other containers.
	count := r.RDMADevices.sumOf(spec.Containers)
	for i := range spec.InitContainers {
		count = max(count, r.RDMADevices.sumOf(spec.InitContainers[i:i+1]))
	}
	return uint8(min(count, math.MaxUint8))
}

func (r Resources) sumOf(containers []corev1.Container) (sum int64) {
	for i := range containers {
		for name, quantity := range containers[i].Resources.Limits {
			if r.Has(string(name)) {
				sum += min(quantity.Value(), math.MaxUint8)
			}
		}
	}
	return sum
}

func mountsRDMADevices(spec *corev1.PodSpec) bool {
	return slices.ContainsFunc(spec.Volumes, func(volume corev1.Volume) bool {
		return volume.HostPath != nil && strings.HasPrefix(volume.HostPath.Path, "/dev/infiniband")
	})
}

// work is how far the containers that asked for a pod's accelerators or NICs have come. A sidecar can keep the pod running
// after them, until someone deletes it.
type work uint8

const (
	workUnfinished work = iota
	workSucceeded
	workFailed
)

func (r *Reader) workOf(pod *corev1.Pod, hasNICs bool) work {
	deleted, result := pod.DeletionTimestamp != nil, workUnfinished
	if len(pod.Spec.Containers)+len(pod.Spec.InitContainers) == 1 || deleted && disrupted(pod) {
		return workUnfinished
	}
	for i := range pod.Spec.Containers {
		container := &pod.Spec.Containers[i]
		// A cluster names the resources of its NICs as it likes.
		if len(container.Resources.Claims) == 0 && !r.Accelerators.inLimitsOf(container) && !r.RDMADevices.inLimitsOf(container) &&
			(!hasNICs || !(Resources{"*/*"}).inLimitsOf(container)) {
			continue
		}
		switch ended := endedForGood(pod, container); {
		case ended == nil || deleted && signalled(ended):
			return workUnfinished
		case ended.ExitCode != 0:
			result = workFailed
		default:
			result = max(result, workSucceeded)
		}
	}
	return result
}

// endedForGood gives nil for a container that runs, or that the kubelet will start again.
func endedForGood(pod *corev1.Pod, container *corev1.Container) *corev1.ContainerStateTerminated {
	i := slices.IndexFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool { return status.Name == container.Name })
	if i < 0 {
		return nil
	}
	ended := pod.Status.ContainerStatuses[i].State.Terminated
	policy := corev1.RestartPolicy(ptr.Deref(container.RestartPolicy, corev1.ContainerRestartPolicy(pod.Spec.RestartPolicy)))
	if ended == nil || policy == corev1.RestartPolicyAlways || policy == corev1.RestartPolicyOnFailure && ended.ExitCode != 0 {
		return nil
	}
	return ended
}

// PhaseOnceDeleted is the phase in which a pod ends if it is deleted now.
func (p *Pod) PhaseOnceDeleted() record.Phase {
	return [...]record.Phase{workUnfinished: record.PodRemoved, workSucceeded: record.PodSucceeded, workFailed: record.PodFailed}[p.work]
}
