// Package slurm follows the jobs of a real Slurm to the CloudVision simulator and the history. Its tests need the tag slurm.
package slurm
