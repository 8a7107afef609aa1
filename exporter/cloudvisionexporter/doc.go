//go:generate go tool mdatagen metadata.yaml

// Package cloudvisionexporter makes Arista CloudVision match the newest record of each job and node.
package cloudvisionexporter
