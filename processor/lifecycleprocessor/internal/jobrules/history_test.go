package jobrules

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// at is a time in a test's history, in seconds.
func at(second int) time.Time { return time.Unix(1_800_000_000+int64(second), 0).UTC() }

func seconds(t time.Time) int { return int(t.Sub(at(0)).Seconds()) }

// pending is a pod whose name is one letter. Its node has the same name, and its MAC ends in that letter's code.
func pending(name string) record.Pod {
	return record.Pod{UID: "pod-" + name, Name: name, Node: name, Phase: record.PodPending}
}

func runs(name string, since int) record.Pod {
	pod := pending(name)
	pod.Phase, pod.Start, pod.Created, pod.MACs = record.PodRunning, at(since), at(since), mac.Set{{2, 0, 0, 0, 0, name[0]}}
	return pod
}

func ended(name string, phase record.Phase, from, to int) record.Pod {
	pod := runs(name, from)
	pod.Phase, pod.End = phase, at(to)
	return pod
}

func with(pod record.Pod, change func(*record.Pod)) record.Pod {
	change(&pod)
	return pod
}

func terminating(pod *record.Pod) { pod.Terminating = true }
func gone(pod *record.Pod)        { pod.Gone = true }

func stuck(name string, reason record.BlockReason) record.Pod {
	return with(pending(name), func(pod *record.Pod) { pod.Problem.Reason = reason })
}

// history plays snapshots and time to the rules, and writes down the events in short.
type history struct {
	t        *testing.T
	rules    Rules
	state    State
	workload record.Workload
	groupBy  string
	now      time.Time
	lines    []string
	last     *record.Job
}

func newHistory(t *testing.T) *history {
	return &history{
		t: t,
		rules: Rules{
			StabilityDelay: 10 * time.Second, MaxWait: time.Minute, PendingTimeout: 10 * time.Minute,
			IdleTimeout: 5 * time.Minute, ImagePullTimeout: 15 * time.Minute, Retention: time.Hour,
		},
		workload: record.Workload{UID: "u", Name: "train"},
		groupBy:  "top_owner",
	}
}

// until fires the timers that are due up to then.
func (h *history) until(second int) {
	for due := h.rules.Due(&h.state); !due.IsZero() && !due.After(at(second)); due = h.rules.Due(&h.state) {
		h.now = due
		result := h.rules.Tick(h.state, due)
		forgot := h.state.LastRun != nil && result.State.LastRun == nil
		require.True(h.t, len(result.Events) > 0 || forgot, "a timer was due at %d and had nothing to do", seconds(due))
		h.take(result)
	}
	h.now = at(second)
}

func (h *history) see(second int, status record.Status, pods ...record.Pod) {
	h.until(second)
	before := h.encode()
	result := h.rules.Observe(h.state, &record.JobSnapshot{Workload: h.workload, GroupBy: h.groupBy, Status: status, Pods: pods}, h.now)
	require.JSONEq(h.t, before, h.encode(), "a step changed the state that it was given")
	h.take(result)
}

func (h *history) vanish(second int) {
	h.until(second)
	h.take(h.rules.Vanish(h.state, ReasonVanished, h.now))
}

// restart keeps only what is stored.
func (h *history) restart() {
	stored := h.encode()
	h.state = State{}
	require.NoError(h.t, json.Unmarshal([]byte(stored), &h.state))
}

func (h *history) encode() string {
	stored, err := json.Marshal(h.state)
	require.NoError(h.t, err)
	return string(stored)
}

func (h *history) take(result Result) {
	h.state = result.State
	for _, event := range result.Events {
		job := event.Job
		line := fmt.Sprintf("%d: %s %s", seconds(h.now), job.ID, strings.TrimPrefix(string(event.Name), "fabric.job."))
		switch event.Name {
		case record.JobBlocked:
			line += " " + job.Reason + " " + job.Pod.Name
		case record.JobFinished:
			line += fmt.Sprintf(" %s %v %d..%d", strings.TrimSpace(string(job.State)+" "+job.Reason), job.Nodes, seconds(job.Start), seconds(job.End))
		default:
			line += fmt.Sprintf(" %v %d..", job.Nodes, seconds(job.Start))
		}
		if job.Corrected {
			line += " corrected"
		}
		h.lines, h.last = append(h.lines, line), job
	}
}

type story struct {
	play func(h *history)
	want []string
}

func playAll(t *testing.T, stories map[string]story) {
	t.Helper()
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			h := newHistory(t)
			story.play(h)
			h.until(100_000)
			require.Equal(t, story.want, h.lines)
		})
	}
}

func expecting(pods int) record.Status { return record.Status{ExpectedPods: pods} }

func outcome(state record.State, end int) record.Status {
	return record.Status{Outcome: state, End: at(end)}
}
