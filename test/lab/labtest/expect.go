package labtest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// Held is a job's state in CloudVision, and what the job holds.
type Held struct {
	State       string
	MACs, Nodes []string
}

// Running is a running job with these MACs.
func Running(macs ...string) Held { return Held{State: cvsim.StateRunning, MACs: macs} }

// Completed is a completed job with these MACs.
func Completed(macs ...string) Held { return Held{State: cvsim.StateCompleted, MACs: macs} }

// Failed is a failed job with these MACs.
func Failed(macs ...string) Held { return Held{State: cvsim.StateFailed, MACs: macs} }

// Cancelled is a cancelled job with these MACs.
func Cancelled(macs ...string) Held { return Held{State: cvsim.StateCancelled, MACs: macs} }

// OnNodes gives the same state with nodes in place of MACs.
func (h Held) OnNodes(nodes ...string) Held { return Held{State: h.State, Nodes: nodes} }

func heldBy(job cvsim.Job) Held {
	return Held{State: job.State, MACs: job.Interfaces, Nodes: job.Nodes}
}

// WaitForJob waits until CloudVision holds a job in the wanted state, and gives the job.
func (e *Env) WaitForJob(id string, want Held) (job cvsim.Job) {
	e.t.Helper()
	e.WaitFor(func() error {
		job, _ = e.CloudVision.Job(id)
		err := differs("job "+id, want, heldBy(job))
		if job.Final() {
			require.NoError(e.t, err, "the job has ended, so waiting is of no use")
		}
		return err
	})
	return job
}

// History gives the calls about a job that CloudVision applied, in order.
func (e *Env) History(id string) []Held {
	var history []Held
	for _, call := range e.CloudVision.CallsFor(id) {
		if call.Applied {
			history = append(history, heldBy(*call.Job))
		}
	}
	return history
}

// WaitForHistory waits for as many applied calls about a job as are wanted, and expects exactly those. It gives the job.
func (e *Env) WaitForHistory(id string, want ...Held) cvsim.Job {
	e.t.Helper()
	e.WaitFor(func() error {
		got := e.History(id)
		require.NoError(e.t, differs("the calls about job "+id, want[:min(len(got), len(want))], got))
		return differs("the calls about job "+id, want, got)
	})
	job, _ := e.CloudVision.Job(id)
	return job
}

// WaitForNode waits until CloudVision holds a node with these interfaces, in any order, and gives
// the node. With none, it waits until the node is gone.
func (e *Env) WaitForNode(name string, want ...cvsim.Interface) (node cvsim.Node) {
	e.t.Helper()
	byName := cmpopts.SortSlices(func(a, b cvsim.Interface) int { return strings.Compare(a.Name, b.Name) })
	e.WaitFor(func() error {
		node, _ = e.CloudVision.Node(name)
		return differs("node "+name, want, node.Interfaces, byName)
	})
	return node
}

// WaitForEvents waits until the file exporter has written at least n events, and gives them all.
func (e *Env) WaitForEvents(n int) (events []lab.Event) {
	e.t.Helper()
	e.WaitFor(func() (err error) {
		events, err = e.Collector.Events()
		require.NoError(e.t, err)
		if len(events) < n {
			return fmt.Errorf("the file exporter has %d events, not %d: %v", len(events), n, events)
		}
		return nil
	})
	return events
}

// WaitForLog waits until a line of the collector's log matches a regular expression.
func (e *Env) WaitForLog(pattern string) {
	e.t.Helper()
	line := regexp.MustCompile(pattern)
	e.WaitFor(func() error {
		if !slices.ContainsFunc(strings.Split(e.Collector.Log(), "\n"), line.MatchString) {
			return fmt.Errorf("no line of the collector's log matches %q", pattern)
		}
		return nil
	})
}

// WaitForMetric waits until the collector's own metric, summed as by lab.Metrics.Sum, is at least the given value.
func (e *Env) WaitForMetric(atLeast float64, name string, labels ...string) {
	e.t.Helper()
	e.WaitFor(func() error {
		metrics, err := e.Collector.Metrics(e.t.Context())
		if sum := metrics.Sum(name, labels...); err == nil && sum < atLeast {
			return fmt.Errorf("%s%q is %v, not at least %v", name, labels, sum, atLeast)
		}
		return err
	})
}

func differs(subject string, want, got any, options ...cmp.Option) error {
	if diff := cmp.Diff(want, got, append(options, cmpopts.EquateEmpty())...); diff != "" {
		return fmt.Errorf("%s (-want +got):\n%s", subject, diff)
	}
	return nil
}
