package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

const nodeCount = 20

// churnNodes adds nodes, changes their NICs and removes them. Some come back, and others make way for a new name.
func (s *soak) churnNodes(ctx context.Context, until time.Time) error {
	s.nodes = map[string]string{}
	var generations [nodeCount]int
	for random := s.random(nodeStream); pause(ctx, seconds(random, 0, 3), until); s.nodeChanges++ {
		slot := random.IntN(nodeCount)
		name := fmt.Sprintf("gpu-%d-%d", slot, generations[slot])
		var err error
		switch _, exists := s.nodes[name]; {
		case !exists:
			err = errors.Join(s.cluster.CreateNode(ctx, name), s.changeNIC(ctx, name))
		case random.IntN(2) == 0:
			err = s.changeNIC(ctx, name)
		default:
			delete(s.nodes, name)
			generations[slot] += random.IntN(2)
			err = errors.Join(
				s.cluster.DeleteNodeState(ctx, lab.NodeInterfaceState, namespace, name),
				s.cluster.Client.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{}))
		}
		if err != nil {
			return fmt.Errorf("playing node %s: %w", name, err)
		}
	}
	return nil
}

func (s *soak) changeNIC(ctx context.Context, node string) error {
	s.nodes[node] = madeUpMAC(s.nodeChanges, 0)
	return s.cluster.SetNodeState(ctx, lab.NodeInterfaceState, namespace, node, []lab.NIC{{Name: "ens1", MAC: s.nodes[node]}})
}
