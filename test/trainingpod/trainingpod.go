// Package trainingpod makes pods and Jobs of the size and shape that GPU clusters have, for benchmarks.
//
// The code and its documentation are in internal/test/trainingpod, where the components' own tests can reach it.
package trainingpod

import "github.com/fabricjobs/otelcol-cloudvision/internal/test/trainingpod"

// NICs is how many fabric NICs each pod has.
const NICs = trainingpod.NICs

// Place says which pod to make.
type Place = trainingpod.Place

// The functions that make pods, Jobs and their managed fields.
var (
	Bystander     = trainingpod.Bystander
	Job           = trainingpod.Job
	ManagedFields = trainingpod.ManagedFields
	Pending       = trainingpod.Pending
	Running       = trainingpod.Running
)
