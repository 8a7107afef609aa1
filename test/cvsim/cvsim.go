// Package cvsim simulates CloudVision's computejob API, for tests, the demo and benchmarks.
//
// The simulator and its documentation are in internal/test/cvsim, where the exporter's own tests can reach it.
package cvsim

import "github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"

// The simulator's types.
//
//nolint:revive // Each is documented where it is defined.
type (
	Call      = cvsim.Call
	Counts    = cvsim.Counts
	Fault     = cvsim.Fault
	Interface = cvsim.Interface
	Job       = cvsim.Job
	Listener  = cvsim.Listener
	Node      = cvsim.Node
	Options   = cvsim.Options
	Rule      = cvsim.Rule
	Server    = cvsim.Server
	Violation = cvsim.Violation
)

// The API's resources, states and types, the rules that a client can break, and an address to listen on.
const (
	JobConfig         = cvsim.JobConfig
	NodeConfig        = cvsim.NodeConfig
	StateRunning      = cvsim.StateRunning
	StateCompleted    = cvsim.StateCompleted
	StateFailed       = cvsim.StateFailed
	StateCancelled    = cvsim.StateCancelled
	TypeTenant        = cvsim.TypeTenant
	InvalidRequest    = cvsim.InvalidRequest
	RunningAfterFinal = cvsim.RunningAfterFinal
	StartMoved        = cvsim.StartMoved
	ListSwitched      = cvsim.ListSwitched
	Loopback          = cvsim.Loopback
)

// The functions that make a server and its faults.
var (
	New         = cvsim.New
	Down        = cvsim.Down
	EndlessBody = cvsim.EndlessBody
	HTMLPage    = cvsim.HTMLPage
	Hang        = cvsim.Hang
	Late        = cvsim.Late
	LostReply   = cvsim.LostReply
	Redirect    = cvsim.Redirect
	Reply       = cvsim.Reply
	Slow        = cvsim.Slow
	Status      = cvsim.Status
)
