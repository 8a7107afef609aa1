package questions

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/outbox"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// Find implements fabricapi.Stage. A finished job is found by its id alone, as its tombstone has no name.
func (a *Answerer) Find(ctx context.Context, name fabricapi.Name) ([]fabricapi.Subject, error) {
	found := map[outbox.Key]fabricapi.Subject{}
	a.Outbox.Each(func(k outbox.Key, held outbox.Entry) {
		if subject := subjectOf(k, held.Origin); name.Matches(subject.Namespace, subject.Name, k.ID) {
			found[k] = subject
		}
	})
	if name.Namespace == "" && name.Name != "" {
		// A removed node is looked for under each name that it may have been sent with.
		candidates := map[outbox.Key]string{outbox.JobKey(name.Name): ""}
		for _, cluster := range a.possibleClusters("") {
			candidates[a.Outbox.Settings.NodeKey(name.Name, cluster)] = cluster
		}
		for k, cluster := range candidates {
			held, err := a.Outbox.LookUp(ctx, k)
			if err != nil {
				return nil, err
			}
			if _, known := found[k]; !known && !held.Time.IsZero() {
				found[k] = subjectOf(k, outbox.Origin{Cluster: cluster})
			}
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b fabricapi.Subject) int {
		return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.RunID, b.RunID))
	}), nil
}

// Names implements fabricapi.Stage.
func (a *Answerer) Names(context.Context) (names []string) {
	a.Outbox.Each(func(k outbox.Key, held outbox.Entry) { names = append(names, nameOf(k, held.Origin)) })
	return names
}

// subjectOf gives a job's id as its name where that is not stored.
func subjectOf(k outbox.Key, o outbox.Origin) fabricapi.Subject {
	if k.Kind == outbox.KindNode {
		return fabricapi.Subject{Type: fabricapi.SubjectNode, Cluster: o.Cluster, Name: k.Unqualified().ID}
	}
	return fabricapi.Subject{Type: fabricapi.SubjectJob, Cluster: o.Cluster, Namespace: o.Namespace, Name: cmp.Or(o.Name, k.ID), RunID: k.ID}
}

// nameOf gives what to ask `fabricctl explain` for.
func nameOf(k outbox.Key, o outbox.Origin) string {
	subject := subjectOf(k, o)
	return fabricapi.FullName(subject.Namespace, subject.Name)
}

// possibleClusters gives those under which a node of the given cluster may have been sent. The empty one comes first.
func (a *Answerer) possibleClusters(cluster string) []string {
	if cluster != "" || !a.Outbox.Settings.QualifyNodeNames {
		return []string{cluster}
	}
	return append([]string{""}, a.Outbox.NamedClusters()...)
}
