//go:generate go tool mdatagen metadata.yaml

// Package nodestatereceiver reports which NICs each Kubernetes node has.
package nodestatereceiver
