// Package nodetest helps tests compare what the node_state receiver sends.
package nodetest

import (
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Summary writes a snapshot as "gpu-1: a/rail0 NodeGone", and a marker as "nodes: gpu-1 gpu-2".
func Summary(observation record.Observation) string {
	if marker := observation.Marker; marker != nil {
		return strings.Join(append([]string{string(marker.Subject) + ":"}, marker.Keys...), " ")
	}
	node := observation.Node
	words := []string{node.Name + ":"}
	for _, nic := range node.Interfaces {
		words = append(words, node.Namespace+"/"+nic.Name)
	}
	if node.StateGone {
		words = append(words, "StateGone")
	}
	if node.NodeGone {
		words = append(words, "NodeGone")
	}
	return strings.Join(words, " ")
}
