//go:generate go tool -modfile=../../internal/tools/go.mod mdatagen metadata.yaml

// Package lifecycleprocessor turns the snapshots of the k8s_job and node_state receivers into lifecycle events.
package lifecycleprocessor
