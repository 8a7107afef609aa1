//go:generate go tool -modfile=../../internal/tools/go.mod mdatagen metadata.yaml

// Package cloudvisionexporter makes Arista CloudVision match the newest record of each job and node.
package cloudvisionexporter
