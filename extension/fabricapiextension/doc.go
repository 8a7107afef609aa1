//go:generate go tool -modfile=../../internal/tools/go.mod mdatagen metadata.yaml

// Package fabricapiextension puts questions to the components that have registered with it, and serves the answers as JSON and as a page.
package fabricapiextension
