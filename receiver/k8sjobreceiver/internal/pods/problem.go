package pods

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const reasonBackOff = "ImagePullBackOff"

// problemOf says what keeps a pod from running.
func problemOf(pod *corev1.Pod, phase record.Phase) (problem record.Problem, backingOff bool) {
	switch {
	case phase == record.PodFailed:
		problem = failureOf(pod)
	case phase == record.PodPending && pod.DeletionTimestamp == nil:
		problem, backingOff = blockerOf(pod)
	}
	problem.Message = record.Truncate(problem.Message)
	return problem, backingOff
}

// NoteMissingNetwork gives the pod the problem that one of its networks does not exist, or takes that back. The pod's own
// status never says so. It leaves the Extra as it is, which another version may share.
func (p *Pod) NoteMissingNetwork(isMissing func(name string) bool) {
	extra := p.Extras()
	if extra.AwaitedNetworks == nil || extra.Problem.Reason != "" && extra.Problem.Reason != record.NetworkNotFound {
		return
	}
	extra.Problem = record.Problem{}
	if i := slices.IndexFunc(extra.AwaitedNetworks, isMissing); i >= 0 {
		extra.Problem = record.Problem{Reason: record.NetworkNotFound, Message: "there is no NetworkAttachmentDefinition " + extra.AwaitedNetworks[i]}
	}
	p.Extra = new(extra)
}

func failureOf(pod *corev1.Pod) record.Problem {
	if pod.Status.Reason == "" {
		for status := range mainContainerStatuses(pod) {
			if ended := status.State.Terminated; ended != nil && ended.ExitCode != 0 {
				return containerFailure(status.Name, ended)
			}
		}
	}
	return record.Problem{Reason: record.PodFailure, Message: explain(pod.Status.Reason, pod.Status.Message)}
}

// containerFailure leaves out the termination message: the container wrote that, and it may hold anything.
func containerFailure(name string, ended *corev1.ContainerStateTerminated) record.Problem {
	return record.Problem{Reason: record.PodFailure, Container: name, Message: describeExit(ended)}
}

func describeExit(ended *corev1.ContainerStateTerminated) string {
	return explain(ended.Reason, fmt.Sprintf("exit code %d", ended.ExitCode))
}

func explain(reason, message string) string {
	if reason == "" || message == "" {
		return cmp.Or(reason, message)
	}
	return reason + ": " + message
}

func blockerOf(pod *corev1.Pod) (problem record.Problem, backingOff bool) {
	for i := range pod.Status.Conditions {
		// A gated pod is only queued.
		if c := &pod.Status.Conditions[i]; c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && c.Reason == corev1.PodReasonUnschedulable {
			return record.Problem{Reason: record.Unschedulable, Message: c.Message}, false
		}
	}
	for status := range containerStatuses(pod) {
		if ended := status.State.Terminated; ended != nil && ended.ExitCode != 0 {
			return containerFailure(status.Name, ended), false
		}
		waiting := status.State.Waiting
		if waiting == nil {
			continue
		}
		// A pull that may yet succeed gives way to another container's problem.
		if reason := classify(waiting); reason != "" && (problem.Reason == "" || problem.Reason == record.ImagePullTimeout && reason != problem.Reason) {
			problem = record.Problem{Reason: reason, Container: status.Name, Message: cmp.Or(waiting.Message, waiting.Reason)}
			backingOff = waiting.Reason == reasonBackOff
		}
	}
	return problem, backingOff
}

// classify goes by the reason first: `secret "x" not found` is no missing image.
func classify(waiting *corev1.ContainerStateWaiting) record.BlockReason {
	switch waiting.Reason {
	case "ErrImagePull", reasonBackOff:
		return classifyPull(strings.ToLower(waiting.Message))
	case "ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed":
		return record.ImagePullTimeout
	case "ErrImageNeverPull":
		return record.ImageNotFound
	case "InvalidImageName":
		return record.InvalidImage
	case "CreateContainerConfigError", "CreateContainerError", "RunContainerError":
		return record.ContainerConfig
	case "CrashLoopBackOff":
		return record.PodFailure
	}
	return ""
}

// classifyPull knows the words of containerd, CRI-O and Docker. A denied pull may be of a private image, so it is not "not found".
func classifyPull(message string) record.BlockReason {
	has := func(fragment string) bool { return strings.Contains(message, fragment) }
	switch {
	case has("no match for platform"):
		return record.InvalidImage
	case has("manifest unknown"),
		has("failed to resolve") && has(": not found"),
		has("manifest for") && has("not found"),
		has("reading manifest") && (has("statuscode: 404") || has("name unknown")):
		return record.ImageNotFound
	}
	return record.ImagePullTimeout
}

func aboutImage(reason record.BlockReason) bool {
	return reason == record.ImageNotFound || reason == record.InvalidImage || reason == record.ImagePullTimeout
}
