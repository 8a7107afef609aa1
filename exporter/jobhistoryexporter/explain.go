package jobhistoryexporter

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
)

const (
	// maxSubjects is how many workloads of one name are found, among its newest runsSearched runs.
	maxSubjects  = 5
	runsSearched = 100
)

// Find implements fabricapi.Finder.
func (h *history) Find(ctx context.Context, name fabricapi.Name) ([]fabricapi.Subject, error) {
	return ask(ctx, h, fabricapi.Query{}, func(q *question) ([]fabricapi.Subject, error) {
		runs, err := q.runs("WHERE lower_name = $1 AND name = $2 AND $3 IN ('', namespace)"+newestFirst+"LIMIT $4",
			strings.ToLower(name.Name), name.Name, name.Namespace, runsSearched)
		if err != nil || name.Namespace != "" {
			return subjectsOf(runs), err
		}
		withID, err := q.runsWithID(name.Name)
		if err != nil {
			return nil, err
		}
		for _, r := range withID {
			last, err := q.runs("WHERE cluster = $1 AND (run_id = $2 OR uid = $2 AND uid <> '')"+newestFirst+"LIMIT 1", r.cluster, cmp.Or(r.uid, r.runID))
			if err != nil {
				return nil, err
			}
			runs = append(last, runs...)
		}
		subjects := subjectsOf(runs)
		nodes, err := q.nodes("WHERE host = $1 AND name = $2 ORDER BY cluster", portname.Host(name.Name), name.Name)
		for _, n := range nodes {
			subjects = append(subjects, fabricapi.Subject{Type: fabricapi.SubjectNode, Cluster: n.cluster, Name: n.name})
		}
		return subjects, err
	})
}

// subjectsOf gives a subject for each workload, with the first of its runs in the list.
func subjectsOf(runs []run) []fabricapi.Subject {
	subjects := []fabricapi.Subject{}
	for _, r := range runs {
		uid := cmp.Or(r.uid, r.runID)
		if len(subjects) < maxSubjects && !slices.ContainsFunc(subjects, func(s fabricapi.Subject) bool { return s.UID == uid && s.Cluster == r.cluster }) {
			subjects = append(subjects, fabricapi.Subject{
				Type: fabricapi.SubjectJob, Kind: r.kind, Cluster: r.cluster, Namespace: r.namespace, Name: r.name, UID: uid, RunID: r.runID,
			})
		}
	}
	return subjects
}

// Names implements fabricapi.Finder.
func (h *history) Names(ctx context.Context) []string {
	// Check tells of a database that cannot be read.
	names, _ := ask(ctx, h, fabricapi.Query{}, func(q *question) ([]string, error) {
		jobs, err := q.recentJobs()
		if err != nil {
			return nil, err
		}
		nodes, err := selectAll(q.txn, oneColumn[string], "SELECT DISTINCT name FROM nodes LIMIT $1", recentNames)
		return append(jobs, nodes...), err
	})
	return names
}

// Explain implements fabricapi.Explainer.
func (h *history) Explain(ctx context.Context, subject fabricapi.Subject) []fabricapi.Step {
	// Check tells of a database that cannot be read.
	steps, _ := ask(ctx, h, fabricapi.Query{}, func(q *question) ([]fabricapi.Step, error) {
		switch subject.Type {
		case fabricapi.SubjectJob:
			return q.explainJob(subject)
		case fabricapi.SubjectNode:
			return q.explainNode(subject)
		default:
			return nil, nil
		}
	})
	return steps
}

func (q *question) explainJob(subject fabricapi.Subject) ([]fabricapi.Step, error) {
	var r run
	found, err := q.row(selectRuns+"WHERE run_id = $1 AND $2 IN ('', cluster)"+newestFirst+"LIMIT 1",
		cmp.Or(subject.RunID, subject.UID), subject.Cluster).into(r.columns()...)
	if !found {
		return nil, err
	}
	step := fabricapi.Step{State: fabricapi.Recorded, Since: r.described.time()}
	step.Detail = fmt.Sprintf("The history has run %s as %s, having held %s and %s.", r.runID, r.state, fabricapi.Count(r.nodes, "node"), fabricapi.Count(r.nics, "NIC"))
	var deadline instant
	unconfirmed, err := q.row("SELECT deadline FROM unconfirmed WHERE run = $1", r.id).into(&deadline)
	switch {
	case unconfirmed:
		step.Detail += " No record has confirmed that since a gap in the history."
		step.Until, step.Fix = deadline.time(), fixUnconfirmed
	case r.state == stateUnknown:
		step.Reason = reasonFinishMissed
		step.Detail += " It is taken to have ended during a gap in the history."
	}
	return []fabricapi.Step{step}, err
}

func (q *question) explainNode(subject fabricapi.Subject) ([]fabricapi.Step, error) {
	var s storedInventory
	found, err := q.row(`SELECT node, since, until, nics FROM nodes JOIN inventories ON node = id
		WHERE host = $1 AND name = $2 AND $3 IN ('', cluster) ORDER BY until DESC LIMIT 1`,
		portname.Host(subject.Name), subject.Name, subject.Cluster).into(s.columns()...)
	if !found {
		return nil, err
	}
	if s.until != forever {
		return []fabricapi.Step{{State: fabricapi.Recorded, Detail: "The history has it as removed.", Since: s.until.time()}}, nil
	}
	var nics, cabled int
	for n := range parseInventory(s.span, s.text).nics() {
		if !n.mac.IsZero() {
			nics++
		}
		if n.switchName != "" && n.role != roleBond {
			cabled++
		}
	}
	detail := fmt.Sprintf("The history has its inventory of %s and %s.", fabricapi.Count(nics, "NIC"), fabricapi.Count(cabled, "switch port"))
	return []fabricapi.Step{{State: fabricapi.Recorded, Detail: detail, Since: s.since.time()}}, nil
}
