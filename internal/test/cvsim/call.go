package cvsim

import (
	"fmt"
	"slices"
	"time"
)

// The resources of the API.
const (
	JobConfig  = "JobConfig"
	NodeConfig = "NodeConfig"
)

// Call is one request, and what became of it.
type Call struct {
	// Time is when the request arrived.
	Time   time.Time
	Method string
	// Resource is JobConfig or NodeConfig, or "" if the API has no such call.
	Resource string
	// Key is the id of the job or node.
	Key string
	// Job or Node is what a valid POST said, before any merge.
	Job  *Job
	Node *Node
	// Status is that of the reply, or 0 if none was sent.
	Status int
	// Message says why the API refused the call.
	Message string
	// Fault names the fault that met the call, if any.
	Fault string
	// Applied reports whether the call was written to the held state.
	Applied bool
}

// String gives the call as one line for a person.
func (c Call) String() string {
	line := fmt.Sprintf("%d %s %s %q", c.Status, c.Method, c.Resource, c.Key)
	switch {
	case c.Job != nil && c.Job.Nodes != nil:
		line += fmt.Sprintf(" %q %s, nodes: %d", c.Job.Name, c.Job.State, len(c.Job.Nodes))
	case c.Job != nil:
		line += fmt.Sprintf(" %q %s, interfaces: %d", c.Job.Name, c.Job.State, len(c.Job.Interfaces))
	case c.Node != nil:
		line += fmt.Sprintf(" interfaces: %d", len(c.Node.Interfaces))
	}
	if c.Fault != "" {
		line += " (fault: " + c.Fault + ")"
	}
	if c.Message != "" {
		line += " (" + c.Message + ")"
	}
	return line
}

func (c *Call) refuse(status, code int, message string) reply {
	c.Message = message
	return errorReply(status, code, message)
}

// Counts sums up the calls so far, and the state.
type Counts struct {
	Calls   int
	Applied int
	// InFlight is the calls that have yet to be answered, and PeakInFlight the most that there ever were.
	InFlight, PeakInFlight int
	// Jobs and Nodes are the numbers held now.
	Jobs  int
	Nodes int
}

// Counts is cheap enough to poll.
func (s *Server) Counts() Counts {
	s.mu.Lock()
	defer s.mu.Unlock()
	counts := s.counts
	counts.InFlight, counts.Jobs, counts.Nodes = s.inFlight, len(s.jobs), len(s.nodes)
	return counts
}

// Calls gives every call so far but the reads, failed ones too, in the order of their answers.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// CallsFor gives those of Calls that were about one job or node.
func (s *Server) CallsFor(key string) []Call {
	return slices.DeleteFunc(s.Calls(), func(call Call) bool { return call.Key != key })
}
