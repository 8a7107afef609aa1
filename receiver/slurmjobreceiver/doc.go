//go:generate go tool -modfile=../../internal/tools/go.mod mdatagen metadata.yaml

// Package slurmjobreceiver reports which nodes each Slurm job holds, by polling slurmrestd.
package slurmjobreceiver
