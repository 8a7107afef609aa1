//go:generate go tool -modfile=../../internal/tools/go.mod mdatagen metadata.yaml

// Package jobhistoryexporter keeps who held which NIC and node from when to when, and answers questions about it.
package jobhistoryexporter
