package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

const slurmAPI = "/slurm/v0.0.45/"

// slurmrestd plays one whose jobs never change. It holds each poll back until it is let through, so that one can be measured alone.
type slurmrestd struct {
	answers map[string][]byte
	proceed chan struct{}
	// polls counts those that have come, and allowed those that were let through.
	polls   atomic.Int64
	allowed int64
}

// newSlurmrestd copies a recorded job of two nodes, and a recorded node. There must be two jobs for each node, so that every node has four.
func newSlurmrestd(jobs, nodes int) (*slurmrestd, error) {
	jobList, jobsErr := recordedAnswer("exit-3", "jobs", `"RUNNING"`)
	nodeList, nodesErr := recordedAnswer("nodes", "nodes", `"MIXED"`)
	conf, confErr := recordedAnswer("private-data", "conf", `"PrivateData":["jobs"]`)
	if err := errors.Join(jobsErr, nodesErr, confErr); err != nil {
		return nil, err
	}
	name := func(node int) string { return fmt.Sprintf("gpu%05d", node) }
	jobList, jobsErr = repeatFirst(jobList, "jobs", jobs, func(i int) *strings.Replacer {
		first := 2 * i % nodes
		return strings.NewReplacer(`"job_id":1,`, fmt.Sprintf(`"job_id":%d,`, i+1),
			"gpu[008-009]", fmt.Sprintf("gpu[%05d-%05d]", first, first+1), "gpu008", name(first), "gpu009", name(first+1))
	})
	nodeList, nodesErr = repeatFirst(nodeList, "nodes", nodes, func(i int) *strings.Replacer {
		return strings.NewReplacer("gpu008", name(i), `cpus":2,`, `cpus":5,`, `"alloc_cpus":1,`, `"alloc_cpus":4,`)
	})
	conf = bytes.Replace(conf, []byte(`"PrivateData":["jobs"]`), []byte(`"PrivateData":[]`), 1)
	return &slurmrestd{
		answers: map[string][]byte{"jobs": jobList, "nodes": nodeList, "conf": conf},
		proceed: make(chan struct{}, 1),
	}, errors.Join(jobsErr, nodesErr)
}

// recordedAnswer gives the first answer to a call, in a recording, that has the text.
func recordedAnswer(recording, call, text string) ([]byte, error) {
	checkout, err := lab.FindCheckout()
	if err != nil {
		return nil, err
	}
	lines, err := os.ReadFile(checkout.Path("test/slurm/testdata/" + recording + ".jsonl"))
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(lines) {
		var answer struct {
			Path string
			Body json.RawMessage
		}
		if err := json.Unmarshal(line, &answer); err != nil {
			return nil, err
		}
		if answer.Path == slurmAPI+call && bytes.Contains(answer.Body, []byte(text)) {
			return answer.Body, nil
		}
	}
	return nil, fmt.Errorf("the recording %s has no %s with %s", recording, call, text)
}

// repeatFirst replaces an answer's list by changed copies of its first item.
func repeatFirst(answer []byte, key string, count int, change func(i int) *strings.Replacer) ([]byte, error) {
	var (
		fields map[string]json.RawMessage
		items  []json.RawMessage
	)
	if err := json.Unmarshal(answer, &fields); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(fields[key], &items); err != nil {
		return nil, err
	}
	copies := make([]string, count)
	for i := range copies {
		copies[i] = change(i).Replace(string(items[0]))
	}
	fields[key] = []byte("[" + strings.Join(copies, ",") + "]")
	return json.Marshal(fields)
}

func (s *slurmrestd) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	call := strings.TrimPrefix(r.URL.Path, slurmAPI)
	if call == "nodes" {
		s.polls.Add(1)
		select {
		case <-s.proceed:
		case <-r.Context().Done():
			return
		}
	}
	if s.answers[call] == nil {
		http.NotFound(w, r)
		return
	}
	_, _ = w.Write(s.answers[call]) // The collector counts a poll that breaks off.
}

// poll lets one through, and waits for the next to come, which shows that the collector has read it.
func (s *slurmrestd) poll(ctx context.Context, collector *lab.Process) error {
	s.proceed <- struct{}{}
	s.allowed++
	return await(ctx, collector, func() error {
		if s.polls.Load() <= s.allowed {
			return errors.New("the collector has not polled again")
		}
		return nil
	})
}
