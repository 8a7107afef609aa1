package questions

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	// maxSubjects is how many workloads of one name are found, among its newest runsSearched runs.
	maxSubjects  = 5
	runsSearched = 100
)

// Find implements fabricapi.Stage.
func (h *History) Find(ctx context.Context, name fabricapi.Name) ([]fabricapi.Subject, error) {
	return ask(ctx, h, h.narrow, fabricapi.Query{}, func(q *question) ([]fabricapi.Subject, error) {
		runs, err := q.RunsNamed(name.Namespace, name.Name, runsSearched)
		if err != nil || name.Namespace != "" {
			return subjectsOf(runs), err
		}
		withID, idErr := q.runsWithID(name.Name)
		aliased, aliasErr := q.RunsWithAlias(name.Name, runsSearched)
		short, shortErr := q.runsWithShortName(name.Name)
		if err := cmp.Or(idErr, aliasErr, shortErr); err != nil {
			return nil, err
		}
		runs = slices.Concat(aliased, runs, short)
		for i := range withID {
			last, err := q.LastRunOfWorkload(&withID[i])
			if err != nil {
				return nil, err
			}
			runs = append(last, runs...)
		}
		subjects := subjectsOf(runs)
		nodes, err := q.NodesCalled(name.Name)
		for _, n := range nodes {
			if n.Name == name.Name {
				subjects = append(subjects, fabricapi.Subject{Type: fabricapi.SubjectNode, Cluster: n.Cluster, Name: n.Name})
			}
		}
		return subjects, err
	})
}

// runsWithShortName gives the newest runs of the first few jobs that have it.
func (q *question) runsWithShortName(name string) (runs []store.Run, err error) {
	jobs, err := q.JobsWithShortName(name)
	for i := 0; i < min(len(jobs), maxSubjects) && err == nil; i++ {
		var more []store.Run
		more, _, err = q.RunsOf(jobs[i], store.Page{Limit: runsSearched})
		runs = append(runs, more...)
	}
	return runs, err
}

// subjectsOf gives a subject for each workload, with the first of its runs in the list.
func subjectsOf(runs []store.Run) []fabricapi.Subject {
	subjects := []fabricapi.Subject{}
	for _, r := range runs {
		uid := cmp.Or(r.UID, r.RunID)
		if len(subjects) < maxSubjects && !slices.ContainsFunc(subjects, func(s fabricapi.Subject) bool { return s.UID == uid && s.Cluster == r.Cluster }) {
			subjects = append(subjects, fabricapi.Subject{
				Type: fabricapi.SubjectJob, Kind: r.Kind, Cluster: r.Cluster, Namespace: r.Namespace, Name: r.Name, UID: uid, RunID: r.RunID,
				Alias: fabricapi.FirstAlias(r.Aliases),
			})
		}
	}
	return subjects
}

// Names implements fabricapi.Stage.
func (h *History) Names(ctx context.Context) []string {
	// Check tells of a database that cannot be read.
	names, _ := ask(ctx, h, h.narrow, fabricapi.Query{}, func(q *question) ([]string, error) {
		jobs, err := q.recentJobs()
		if err != nil {
			return nil, err
		}
		nodes, err := q.NodeNames(recentNames)
		return append(jobs, nodes...), err
	})
	return names
}

// Explain implements fabricapi.Stage.
func (h *History) Explain(ctx context.Context, subject fabricapi.Subject) []fabricapi.Step {
	steps, err := ask(ctx, h, h.narrow, fabricapi.Query{}, func(q *question) ([]fabricapi.Step, error) {
		switch subject.Type {
		case fabricapi.SubjectJob:
			return q.explainJob(subject)
		case fabricapi.SubjectNode:
			return q.explainNode(subject)
		default:
			return nil, nil
		}
	})
	// Check tells of a database that cannot be read, but a history that is busy may be idle again by then.
	if fabricapi.HasCode(err, fabricapi.Busy) {
		return []fabricapi.Step{{State: fabricapi.HeldBack, Reason: string(fabricapi.Busy), Detail: "The history is too busy to say what it has. Ask again."}}
	}
	return steps
}

func (q *question) explainJob(subject fabricapi.Subject) ([]fabricapi.Step, error) {
	runs, err := q.RunsWithID(cmp.Or(subject.RunID, subject.UID))
	runs = slices.DeleteFunc(runs, func(r store.Run) bool { return subject.Cluster != "" && r.Cluster != subject.Cluster })
	if err != nil || len(runs) == 0 {
		return nil, err
	}
	described, err := q.describeRuns(runs[:1])
	if err != nil {
		return nil, err
	}
	r, verb := described[0], "having held"
	if runs[0].Overlaps(q.window) {
		verb = "holding"
	}
	step := fabricapi.Step{State: fabricapi.Recorded, Since: cmp.Or(runs[0].Described, runs[0].Since).Time()}
	step.Detail = fmt.Sprintf("The history has run %s as %s, %s %s and %s.", r.ID, r.State, verb, fabricapi.Count(r.Nodes, "node"), fabricapi.Count(r.NICs, "NIC"))
	if r.State == fabricapi.StateUnknown {
		step.Reason = r.Reason
		step.Detail += " It has ended, and the record of its finish was lost."
	}
	return []fabricapi.Step{step}, nil
}

func (q *question) explainNode(subject fabricapi.Subject) ([]fabricapi.Step, error) {
	nodes, err := q.NodesCalled(subject.Name)
	i := slices.IndexFunc(nodes, func(n store.Node) bool {
		return n.Name == subject.Name && n.FirstReport != span.Forever && (subject.Cluster == "" || n.Cluster == subject.Cluster)
	})
	if i < 0 {
		return nil, err
	}
	v, err := q.NearestInventory(nodes[i].ID, span.Forever)
	if v == nil {
		return nil, err
	}
	if v.Until != span.Forever {
		return []fabricapi.Step{{State: fabricapi.Recorded, Detail: "The history has it as removed.", Since: v.Until.Time()}}, nil
	}
	cabled := len(slices.DeleteFunc(v.Ports, func(port record.Port) bool { return port.Switch == "" }))
	detail := fmt.Sprintf("The history has its inventory of %s and %s.", fabricapi.Count(len(v.Whole().Interfaces), "NIC"), fabricapi.Count(cabled, "switch port"))
	return []fabricapi.Step{{State: fabricapi.Recorded, Detail: detail, Since: v.Since.Time()}}, nil
}
