//go:generate go tool -modfile=../../internal/tools/go.mod mdatagen metadata.yaml

// Package postgresstorageextension elects one of a collector's replicas, and keeps its components' state in PostgreSQL.
package postgresstorageextension
