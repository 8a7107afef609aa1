package fabricapi

import (
	"context"
)

// Keys names runs by their ids, and nodes by their names in Kubernetes.
type Keys struct{ Runs, Nodes []string }

// Resender is a component that can send its open jobs and nodes again.
type Resender interface {
	// Resend leaves out those that a processor repeats, and gives the others. It does not wait for their delivery.
	Resend(ctx context.Context, repeated Keys) (Keys, error)
}

// Resent is the answer to Resend. It counts what is on its way.
type Resent struct {
	Jobs  int `json:"jobs"`
	Nodes int `json:"nodes"`
}
