// Package roster knows when each agent was last heard. From that it tells whether the collector is in step with them,
// which nodes are silent, and which are gone. It reads no clock, and needs its owner's lock.
//
// The JSON tags of Durations are part of the stored format.
package roster

import (
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	// SweepInterval is how often Sweep is called.
	SweepInterval = 30 * time.Second
	// SilentAfter lets an agent miss two heartbeats.
	SilentAfter = 3 * record.AgentHeartbeat
	// catchUpTime is long enough for every agent that runs to try once.
	catchUpTime = record.AgentHeartbeat + 15*time.Second
)

// Durations is what outlasts a restart. It counts only time in step, so an outage of the collector or its network adds nothing.
type Durations struct {
	// Listened is all that time, and Silent the part of it for which each silent node has been so.
	Listened time.Duration            `json:"listened"`
	Silent   map[string]time.Duration `json:"silent,omitempty"`
}

// Roster has the nodes that have ever reported, until they are removed.
type Roster struct {
	removeAfter time.Duration
	listened    time.Duration
	nodes       map[string]*node
	// lastHeard is when any agent last was, or else the start.
	lastHeard time.Time
	// cutOff is set from the start, and from when all nodes are silent, until one is heard.
	cutOff bool
	// awaited has the nodes that may have news that the collector lacks. They are waited for until catchUpEnd.
	awaited    map[string]bool
	catchUpEnd time.Time
}

type node struct {
	// heard is zero if it has not been since the start.
	heard  time.Time
	silent time.Duration
}

// New takes what was stored. A removeAfter of 0 removes no node.
func New(names []string, stored Durations, removeAfter time.Duration, now time.Time) *Roster {
	r := &Roster{removeAfter: removeAfter, listened: stored.Listened, nodes: map[string]*node{}, awaited: map[string]bool{}, lastHeard: now, cutOff: len(names) > 0}
	for _, name := range names {
		r.nodes[name] = &node{silent: stored.Silent[name]}
	}
	return r
}

// Heard notes that the collector has all that the node's agent knows.
func (r *Roster) Heard(name string, now time.Time) {
	if r.cutOff {
		r.cutOff, r.catchUpEnd = false, now.Add(catchUpTime)
		for other, n := range r.nodes {
			// A node that had long been silent must not hold up every start.
			if n.silent < SilentAfter {
				r.awaited[other] = true
			}
		}
	}
	r.nodes[name], r.lastHeard = &node{heard: now}, now
	delete(r.awaited, name)
}

// Refused notes that the node has news which the collector could not take.
func (r *Roster) Refused(name string, now time.Time) {
	r.awaited[name], r.catchUpEnd = true, now.Add(catchUpTime)
}

// Sweep applies the passing of one SweepInterval, and gives the nodes that are due to be removed.
func (r *Roster) Sweep(now time.Time) (gone []string) {
	if !now.Before(r.catchUpEnd) {
		clear(r.awaited)
	}
	if r.cutOff = len(r.nodes) > 0 && (r.cutOff || now.Sub(r.lastHeard) >= SilentAfter); !r.InStep() || len(r.nodes) == 0 {
		return nil
	}
	r.listened += SweepInterval
	for name, n := range r.nodes {
		if now.Sub(n.heard) >= SilentAfter {
			n.silent += SweepInterval
		}
		if r.removeAfter > 0 && n.silent >= r.removeAfter {
			gone = append(gone, name)
		}
	}
	return gone
}

// Remove forgets a node.
func (r *Roster) Remove(name string) { delete(r.nodes, name) }

// InStep reports whether the agents have had their chance to send what the collector could not take earlier.
func (r *Roster) InStep() bool { return !r.cutOff && len(r.awaited) == 0 }

// LastHeard is when any agent last was, or else the start.
func (r *Roster) LastHeard() time.Time { return r.lastHeard }

// Complete reports whether a node that the roster lacks is due to be removed. New storage lacks nodes that exist.
func (r *Roster) Complete() bool { return r.removeAfter > 0 && r.listened >= r.removeAfter }

// Durations gives what is to be stored.
func (r *Roster) Durations() Durations {
	durations := Durations{Listened: r.listened, Silent: map[string]time.Duration{}}
	for name, n := range r.nodes {
		if n.silent > 0 {
			durations.Silent[name] = n.silent
		}
	}
	return durations
}

// Status is how the agents stand at one moment.
type Status struct {
	Nodes int
	// Silent is sorted.
	Silent []string
	InStep bool
}

// Status counts a node as silent only once its agent has had the time to report.
func (r *Roster) Status(now time.Time) Status {
	status := Status{Nodes: len(r.nodes), InStep: r.InStep()}
	for name, n := range r.nodes {
		if n.silent > 0 || now.Sub(r.lastHeard) >= SilentAfter {
			status.Silent = append(status.Silent, name)
		}
	}
	slices.Sort(status.Silent)
	return status
}
