//go:generate go tool -modfile=../../internal/tools/go.mod mdatagen metadata.yaml

// Package nodestatereceiver reports which NICs each node has.
package nodestatereceiver
