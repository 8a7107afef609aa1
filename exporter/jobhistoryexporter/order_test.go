package jobhistoryexporter

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const modelNodes, modelRuns, modelMinutes = 3, 4, 24

// model is the records of some nodes and runs, each in the order of their timestamps.
type model struct{ nodes, runs [][]record.Event }

func newModel(random *rand.Rand) (m model) {
	for n := range modelNodes {
		var events []record.Event
		for at := 0; at < modelMinutes; at += 1 + random.IntN(8) {
			events = append(events, recabled(nodeAt(at, n), "leaf-0", fmt.Sprintf("Ethernet%d/%d", n, random.IntN(2))))
		}
		m.nodes = append(m.nodes, events)
	}
	some := func() (macs []mac.Addr) {
		for range 1 + random.IntN(3) {
			macs = append(macs, vf(random.IntN(modelNodes), 0, random.IntN(2)))
		}
		return macs
	}
	for i := range modelRuns {
		start := random.IntN(8)
		job, at, held := newJob(fmt.Sprint("job-", i), start), start+random.IntN(2), some()
		events, ever := []record.Event{job.holding(held...).started(at)}, held
		for range random.IntN(6) {
			if at += 1 + random.IntN(2); random.IntN(3) > 0 {
				held = some()
			}
			events, ever = append(events, job.holding(held...).updated(at)), slices.Concat(ever, held)
		}
		// There is no finish, one, or a correction too. The last end may come before the last update.
		for left := random.IntN(3); left > 0; left-- {
			at, ever = at+1, slices.Concat(ever, some()[1:])
			end := at
			if left == 1 {
				end = max(start+1, at-random.IntN(3))
			}
			events = append(events, job.holding(ever...).finished(at, end))
		}
		m.runs = append(m.runs, events)
	}
	return m
}

// inForce gives the newest record by that minute that is no finish, or else the first.
func inForce(events []record.Event, at int) record.Event {
	for _, event := range slices.Backward(events) {
		if event.Name != record.JobFinished && !event.Time.After(minute(at)) {
			return event
		}
	}
	return events[0]
}

// held gives a line for each NIC that a run holds at that minute.
func (m model) held(at int) (lines []string) {
	for _, events := range m.runs {
		last := events[len(events)-1].Job
		runsAt := func(at int) bool {
			return !minute(at).Before(last.Start) && (last.End.IsZero() || minute(at).Before(last.End))
		}
		shownAt := func(at int, addr mac.Addr) bool {
			return runsAt(at) && slices.Contains(inForce(events, at).Job.MACs, addr)
		}
		for _, addr := range mac.NewSet(slices.Concat(last.MACs, inForce(events, at).Job.MACs)...) {
			approximate := last.State.Final()
			for other := range modelMinutes {
				approximate = approximate && !shownAt(other, addr)
			}
			if shownAt(at, addr) || approximate && runsAt(at) {
				lines = append(lines, fmt.Sprintln(last.ID, addr, inForce(m.nodes[addr[3]], at).Node.Ports[1].SwitchPort, approximate))
			}
		}
	}
	return lines
}

func heldOnLeaf(t *testing.T, r *rig, at int) (lines []string) {
	for _, holder := range r.who("leaf-0", minute(at)).Holders {
		for _, h := range holder.Holdings {
			addr, err := mac.Parse(h.MAC)
			require.NoError(t, err)
			lines = append(lines, fmt.Sprintln(holder.ID, addr, h.SwitchPort, h.Approximate))
		}
	}
	return lines
}

func TestTheOrderOfRecordsMakesNoDifference(t *testing.T) {
	for seed := range uint64(15) {
		random := rand.New(rand.NewPCG(seed, 0))
		m := newModel(random)
		inOrder := slices.Concat(slices.Concat(m.nodes...), slices.Concat(m.runs...))
		shuffled := slices.Concat(inOrder, inOrder)
		random.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })

		var answers [2][]*fabricapi.JobHistory
		for i, events := range [][]record.Event{inOrder, shuffled} {
			withRig(t, nil, func(t *testing.T, r *rig) {
				// Job events do not say which node has a MAC, so that is looked up on arrival.
				for _, node := range m.nodes {
					r.consume(node[0])
				}
				r.consume(events...)
				sleepUntil(minute(modelMinutes))
				for at := range modelMinutes {
					require.ElementsMatch(t, m.held(at), heldOnLeaf(t, r, at), "seed %d, order %d, minute %d", seed, i, at)
				}
				for _, run := range m.runs {
					// Before its start, the answer is about the whole run.
					answer := r.job(run[0].Job.ID, minute(-1))
					// Runs that start at the same instant are listed as they arrived.
					slices.SortFunc(answer.Neighbors, func(a, b fabricapi.Neighbor) int { return strings.Compare(a.ID, b.ID) })
					answers[i] = append(answers[i], answer)
				}
			})
		}
		require.Equal(t, answers[0], answers[1], "seed %d", seed)
	}
}
