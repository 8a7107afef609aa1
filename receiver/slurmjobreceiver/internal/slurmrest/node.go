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

// nodeObject has the members of a node that are read.
type nodeObject struct {
	name, address, instanceID, comment string
	allocCPUs                          number
}

func newNodeObject() object[Node] { return &nodeObject{} }

func (o *nodeObject) member(name []byte) any {
	switch string(name) {
	case "name":
		return &o.name
	case "alloc_cpus":
		return &o.allocCPUs
	case "address":
		return &o.address
	case "instance_id":
		return &o.instanceID
	case "comment":
		return &o.comment
	}
	return nil
}

// item takes a bad member as an empty one, since a node only adds to what the jobs say.
func (o *nodeObject) item(error) Node {
	node := Node{Name: o.name, Busy: o.allocCPUs.value > 0}
	var slinky struct {
		Pod  string `json:"podName"`
		Node string `json:"node"`
	}
	if o.comment != "" && unmarshal(jsontext.Value(o.comment), &slinky) == nil && slinky.Pod != "" {
		node.KubernetesNode = slinky.Node
	} else if strings.Contains(o.address+".", ".svc.") {
		// This is Soperator's way. Outside a pod, the instance is a cloud's virtual machine.
		node.KubernetesNode = o.instanceID
	}
	return node
}
