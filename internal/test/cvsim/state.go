package cvsim

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// The states of a job, and the one type that is ever sent.
const (
	StateRunning   = "JOB_STATE_RUNNING"
	StateCompleted = "JOB_STATE_COMPLETED"
	StateFailed    = "JOB_STATE_FAILED"
	StateCancelled = "JOB_STATE_CANCELLED"

	TypeTenant = "JOB_TYPE_TENANT"
)

// Job is a JobConfig. Its lists are shared with the server: do not change them.
type Job struct {
	ID       string
	Name     string
	Location string
	State    string
	Type     string
	Start    time.Time
	End      time.Time
	// Interfaces holds MACs.
	Interfaces []string
	Nodes      []string
}

// Final reports whether the job has ended.
func (j Job) Final() bool {
	return j.State == StateCompleted || j.State == StateFailed || j.State == StateCancelled
}

// Node is a NodeConfig. Its lists are shared with the server: do not change them.
type Node struct {
	ID         string
	Hostname   string
	Location   string
	Interfaces []Interface
}

// Interface is one of a node's data interfaces.
type Interface struct {
	Name string
	MAC  string
	IPs  []string
}

// Job gives the job that is held under an id.
func (s *Server) Job(id string) (Job, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	job, held := s.jobs[id]
	return job, held
}

// Jobs gives all jobs, by id.
func (s *Server) Jobs() map[string]Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.jobs)
}

// PutJob holds a job as if another client had posted it. It is not checked, and is no call.
func (s *Server) PutJob(job Job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs[job.ID] = job
}

// Node gives the node that is held under an id.
func (s *Server) Node(id string) (Node, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	node, held := s.nodes[id]
	return node, held
}

// Nodes gives all nodes, by id.
func (s *Server) Nodes() map[string]Node {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.nodes)
}

// mergeJob applies a POST as the real API does: what it leaves out keeps its value.
func (s *Server) mergeJob(job Job, late bool) {
	if held, found := s.jobs[job.ID]; found {
		if !late {
			s.checkChange(held, job)
		}
		if job.End.IsZero() {
			job.End = held.End
		}
		if job.Type == "" {
			job.Type = held.Type
		}
		if job.Interfaces == nil {
			job.Interfaces = held.Interfaces
		}
		if job.Nodes == nil {
			job.Nodes = held.Nodes
		}
	}
	s.jobs[job.ID] = job
}

func (s *Server) checkChange(held, posted Job) {
	if held.Final() && !posted.Final() {
		s.violate(RunningAfterFinal, held.ID, "it was "+held.State)
	}
	if !held.Start.Equal(posted.Start) {
		s.violate(StartMoved, held.ID, fmt.Sprintf("from %s to %s", held.Start, posted.Start))
	}
	if posted.Nodes != nil && held.Nodes == nil || posted.Interfaces != nil && held.Interfaces == nil {
		s.violate(ListSwitched, held.ID, "it now has both interfaces and nodes")
	}
}

// Rule names what a client did wrong.
type Rule string

// An InvalidRequest is refused. The others are noted, and applied as the real API would.
const (
	InvalidRequest    Rule = "invalid request"
	RunningAfterFinal Rule = "running after a final state"
	StartMoved        Rule = "start time moved"
	ListSwitched      Rule = "list switched"
)

// Violation is a call that a correct client does not make. A wrong token, a message
// that is too large and the deletion of an unknown node are refused, but are not violations.
type Violation struct {
	Rule   Rule
	Key    string
	Detail string
}

func (v Violation) String() string { return fmt.Sprintf("%s: %q: %s", v.Rule, v.Key, v.Detail) }

// Violations gives all violations so far, oldest first.
func (s *Server) Violations() []Violation {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.violations)
}

func (s *Server) violate(rule Rule, key, detail string) {
	s.violations = append(s.violations, Violation{Rule: rule, Key: key, Detail: detail})
}
