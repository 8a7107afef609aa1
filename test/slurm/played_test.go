package slurm

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// played is a slurmrestd whose records the test changes in the ways that the recordings show.
type played struct {
	// mu is held while the test changes anything.
	mu sync.Mutex
	// old has it speak v0.0.38 in place of v0.0.45.
	old   bool
	jobs  []*playedJob
	nodes []playedNode
	// status, if set, is that of every answer.
	status  int
	private bool
	// minJobAge, if set, is shown in the API.
	minJobAge int
	// extra has records that are sent as they are.
	extra []json.RawMessage
}

type playedNode struct {
	Name       string `json:"name"`
	AllocCPUs  int    `json:"alloc_cpus"`
	Address    string `json:"address"`
	Comment    string `json:"comment"`
	InstanceID string `json:"instance_id"`
}

type playedJob struct {
	id, restarts                             int
	name, user, partition, state, failedNode string
	nodes, cleaning                          []string
	submit, start, end, resize, preempt      time.Time
}

func (p *played) change(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
}

// run adds a job that starts now.
func (p *played) run(id int, name string, nodes ...string) *playedJob {
	job := &playedJob{id: id, name: name, partition: "gpu", submit: time.Now()}
	job.run(nodes...)
	p.jobs = append(p.jobs, job)
	return job
}

func (p *played) purge(job *playedJob) {
	p.jobs = slices.DeleteFunc(p.jobs, func(other *playedJob) bool { return other == job })
}

func (j *playedJob) run(nodes ...string) {
	j.state, j.nodes, j.start, j.end = "RUNNING", nodes, time.Now(), time.Now().AddDate(1, 0, 0)
}

func (j *playedJob) allocated() bool { return j.state == "RUNNING" || j.state == "SUSPENDED" }

// finish and requeue leave the job COMPLETING until clean.
func (j *playedJob) finish(state string) { j.state, j.end, j.cleaning = state, time.Now(), j.nodes }

func (j *playedJob) requeue() {
	j.state, j.cleaning, j.start = "PENDING", j.nodes, time.Now()
	j.restarts++
}

func (j *playedJob) clean() {
	if j.cleaning = nil; j.state == "PENDING" {
		*j = playedJob{id: j.id, restarts: j.restarts, name: j.name, partition: j.partition, state: j.state, submit: time.Now()}
	}
}

func (j *playedJob) record(old bool) map[string]any {
	state, nodes := []string{j.state}, j.nodes
	if j.cleaning != nil {
		state, nodes = append(state, "COMPLETING"), j.cleaning
	}
	record := map[string]any{
		"job_id": j.id, "cluster": "lab", "name": j.name, "partition": j.partition, "user_name": cmp.Or(j.user, "ada"), "account": "vision", "restart_cnt": j.restarts,
		"job_state": state, "nodes": strings.Join(nodes, ","), "failed_node": j.failedNode, "state_reason": "Resources",
		"job_resources": map[string]any{"nodes": map[string]any{"list": strings.Join(j.nodes, ",")}},
	}
	for key, at := range map[string]time.Time{"submit": j.submit, "start": j.start, "end": j.end, "resize": j.resize, "preempt": j.preempt} {
		if record[key+"_time"] = max(at.Unix(), 0); !old {
			record[key+"_time"] = map[string]any{"set": true, "number": max(at.Unix(), 0)}
		}
	}
	if old {
		record["job_state"], record["job_resources"] = state[len(state)-1], map[string]any{"nodes": strings.Join(j.nodes, ",")}
	}
	return record
}

func (p *played) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	version := "/slurm/v0.0.45/"
	if p.old {
		version = "/slurm/v0.0.38/"
	}
	body := map[string]any{}
	switch resource := strings.TrimPrefix(request.URL.Path, version); {
	case resource == "conf" && (p.old || p.minJobAge == 0) || resource == request.URL.Path:
		w.WriteHeader(http.StatusNotFound)
	case p.status != 0:
		w.WriteHeader(p.status)
		body[resource], body["errors"] = []any{}, []any{map[string]any{"error": "Unspecified error"}}
	case resource == "conf":
		body["slurm_conf"] = map[string]any{"MinJobAge": p.minJobAge, "PrivateData": map[bool][]string{true: {"jobs"}}[p.private]}
	case resource == "nodes":
		nodes := append([]playedNode{}, p.nodes...)
		for i := range nodes {
			if slices.ContainsFunc(p.jobs, func(j *playedJob) bool { return j.state == "RUNNING" && slices.Contains(j.nodes, nodes[i].Name) }) {
				nodes[i].AllocCPUs = 1
			}
		}
		body["nodes"] = nodes
	default:
		jobs := []any{}
		for _, record := range p.extra {
			jobs = append(jobs, record)
		}
		for _, job := range p.jobs {
			if !p.private || job.user == request.Header.Get("X-SLURM-USER-NAME") && job.user != "" {
				jobs = append(jobs, job.record(p.old))
			}
		}
		body["jobs"] = jobs
	}
	_ = json.NewEncoder(w).Encode(body)
}
