// Package slurm runs slurm_job, the processor and both exporters on a fake clock. They poll recordings of a real slurmrestd,
// or a played cluster whose truth the test has made.
package slurm
