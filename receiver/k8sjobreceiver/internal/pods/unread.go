package pods

import "github.com/fabricjobs/otelcol-cloudvision/internal/kube"

// UnreadFields are the bulky fields of a pod that Reader does not read. Decoding them is most of what a pod costs,
// so the watch leaves them empty: take a field off this list before you read it. Kubernetes never renumbers a field.
func UnreadFields() kube.Fields {
	container := kube.Fields{
		3: nil, 4: nil, // command, args
		7: nil, 19: nil, // env, envFrom
		8: {2: nil}, // resources.requests
		9: nil,      // volumeMounts
	}
	return kube.Fields{
		1: {17: nil}, // metadata.managedFields
		2: { // spec
			2: container, 20: container, // containers, initContainers
			18: nil, 22: nil, // affinity, tolerations
		},
	}
}
