package pods

import "github.com/fabricjobs/otelcol-cloudvision/internal/kube"

// UnreadFields are the bulky fields of a pod that Reader does not read. Decoding them is most of what a pod costs,
// so the watch leaves them empty: take a field off this list before you read it. Kubernetes never renumbers a field.
func UnreadFields() kube.Fields {
	container := kube.Fields{
		3: nil, 4: nil, // command, args
		6: nil,          // ports
		7: nil, 19: nil, // env, envFrom
		8:  {2: nil},              // resources.requests
		9:  nil,                   // volumeMounts
		10: nil, 11: nil, 22: nil, // livenessProbe, readinessProbe, startupProbe
		13: nil, 14: nil, 20: nil, // terminationMessagePath, imagePullPolicy, terminationMessagePolicy
		15: nil, // securityContext
	}
	containerStatus := kube.Fields{
		7: nil, 8: nil, // imageID, containerID
		10: nil, 11: nil, // allocatedResources, resources
		12: nil, 13: nil, // volumeMounts, user
	}
	return kube.Fields{
		1: {17: nil}, // metadata.managedFields
		2: { // spec
			1: {2: {26: nil}},           // volumes.projected
			2: container, 20: container, // containers, initContainers
			7: nil, 14: nil, // nodeSelector, securityContext
			18: nil, 22: nil, // affinity, tolerations
		},
		3: { // status
			8: containerStatus, 10: containerStatus, // containerStatuses, initContainerStatuses
			12: nil, 16: nil, // podIPs, hostIPs
		},
	}
}
