package slurmrest

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Node is one of Slurm's nodes.
type Node struct {
	Name string
	// Busy is set if a job has any of its CPUs.
	Busy bool
	// KubernetesNode is set if its slurmd runs in a pod.
	KubernetesNode string
}

// readNode gives a node without a name if the record cannot be read.
func readNode(value jsontext.Value) Node {
	var object struct {
		Name       string `json:"name"`
		AllocCPUs  number `json:"alloc_cpus"`
		Address    string `json:"address"`
		InstanceID string `json:"instance_id"`
		Comment    string `json:"comment"`
	}
	if unmarshal(value, &object) != nil {
		return Node{}
	}
	node := Node{Name: object.Name, Busy: object.AllocCPUs.value > 0}
	var slinky struct {
		Pod  string `json:"podName"`
		Node string `json:"node"`
	}
	if object.Comment != "" && unmarshal(jsontext.Value(object.Comment), &slinky) == nil && slinky.Pod != "" {
		node.KubernetesNode = slinky.Node
	} else if strings.Contains(object.Address+".", ".svc.") {
		// This is Soperator's way. Outside a pod, the instance is a cloud's virtual machine.
		node.KubernetesNode = object.InstanceID
	}
	return node
}
