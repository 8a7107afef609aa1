//go:generate go tool -modfile=../../internal/tools/go.mod mdatagen metadata.yaml

// Package nodestatereceiver reports which NICs each Kubernetes node has.
package nodestatereceiver
