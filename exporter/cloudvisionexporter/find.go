package cloudvisionexporter

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// Find implements fabricapi.Finder. A finished job is found by its id alone, as its tombstone has no name.
func (e *cloudVisionExporter) Find(ctx context.Context, name fabricapi.Name) ([]fabricapi.Subject, error) {
	found := map[key]fabricapi.Subject{}
	e.outbox.each(func(k key, held entry) {
		if subject := subjectOf(k, held.origin); name.Matches(subject.Namespace, subject.Name, k.id) {
			found[k] = subject
		}
	})
	if name.Namespace == "" && name.Name != "" {
		// A removed node is looked for under each name that it may have been sent with.
		candidates := map[key]string{{jobKey, name.Name}: ""}
		for _, cluster := range e.possibleClusters("") {
			candidates[e.keyOfNode(name.Name, cluster)] = cluster
		}
		for k, cluster := range candidates {
			held, err := e.outbox.lookUp(ctx, k)
			if err != nil {
				return nil, err
			}
			if _, known := found[k]; !known && !held.Time.IsZero() {
				found[k] = subjectOf(k, origin{Cluster: cluster})
			}
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b fabricapi.Subject) int {
		return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.RunID, b.RunID))
	}), nil
}

// Names implements fabricapi.Finder.
func (e *cloudVisionExporter) Names(context.Context) (names []string) {
	e.outbox.each(func(k key, held entry) { names = append(names, nameOf(k, held.origin)) })
	return names
}

// subjectOf gives a job's id as its name where that is not stored.
func subjectOf(k key, o origin) fabricapi.Subject {
	if k.kind == nodeKey {
		return fabricapi.Subject{Type: fabricapi.SubjectNode, Cluster: o.Cluster, Name: k.unqualified().id}
	}
	return fabricapi.Subject{Type: fabricapi.SubjectJob, Cluster: o.Cluster, Namespace: o.Namespace, Name: cmp.Or(o.Name, k.id), RunID: k.id}
}

// nameOf gives what to ask `fabricctl explain` for.
func nameOf(k key, o origin) string {
	subject := subjectOf(k, o)
	return fabricapi.FullName(subject.Namespace, subject.Name)
}

// possibleClusters gives those under which a node of the given cluster may have been sent. The empty one comes first.
func (e *cloudVisionExporter) possibleClusters(cluster string) []string {
	if cluster != "" || !e.config.QualifyNodeNames {
		return []string{cluster}
	}
	return append([]string{""}, e.outbox.namedClusters()...)
}

func (e *cloudVisionExporter) keyOfNode(name, cluster string) key {
	if e.config.QualifyNodeNames {
		name = cmp.Or(cluster, e.config.location()) + "/" + name
	}
	return key{nodeKey, name}
}
