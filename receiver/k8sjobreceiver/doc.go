//go:generate go tool -modfile=../../internal/tools/go.mod mdatagen metadata.yaml

// Package k8sjobreceiver says which nodes and NICs each Kubernetes job holds.
package k8sjobreceiver
