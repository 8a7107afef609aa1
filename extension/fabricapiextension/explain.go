package fabricapiextension

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
	"github.com/fabricjobs/otelcol-cloudvision/internal/similar"
)

const (
	// maxSubjects bounds the answer for a name that many jobs have. The rest are given as candidates.
	maxSubjects = 10
	// maxFound is how many are taken from each component, as an array may have thousands of tasks.
	maxFound = 100
)

func (s service) Explain(ctx context.Context, text string) (*fabricapi.Explanation, error) {
	if err := s.complete(ctx); err != nil {
		return nil, err
	}
	typed := strings.TrimSpace(text)
	text, scope := fabricapi.CutScope(typed)
	name := fabricapi.ParseName(text)
	if text == "" || fabricapi.ParseName(typed).Name == "" {
		return nil, fabricapi.Errorf(fabricapi.Invalid, "give the name of a job or a node")
	}
	// A tenant's name may have an @ of its own.
	subjects, failures := s.findText(ctx, typed)
	if len(subjects) == 0 && scope.Set {
		subjects, failures = s.findText(ctx, text)
		// A receiver does not know its cluster's name, so what it finds may be in any.
		subjects = slices.DeleteFunc(subjects, func(subject fabricapi.Subject) bool { return subject.Cluster != "" && !scope.Has(subject.Cluster) })
	}

	explanation := &fabricapi.Explanation{}
	if len(subjects) == 0 {
		subjects = []fabricapi.Subject{{Type: fabricapi.SubjectUnknown, Cluster: scope.Cluster, Namespace: name.Namespace, Name: name.Name}}
		var known []string
		for ctx, finder := range each(ctx, s.registry, stages) {
			known = append(known, finder.answerer.Names(ctx)...)
		}
		explanation.Candidates = similar.Names(text, known)
	}
	for i, subject := range subjects {
		if i >= maxSubjects {
			own := cmp.Or(subject.Alias, fabricapi.FullName(subject.Namespace, subject.Name))
			explanation.Candidates = append(explanation.Candidates, fabricapi.InCluster(own, subject.Cluster))
			continue
		}
		explained := fabricapi.Explained{Subject: subject, Steps: append([]fabricapi.Step{}, failures...)}
		for ctx, explainer := range each(ctx, s.registry, stages) {
			for _, step := range explainer.answerer.Explain(ctx, subject) {
				step.Component = explainer.id
				explained.Steps = append(explained.Steps, step)
			}
		}
		explanation.Subjects = append(explanation.Subjects, explained)
	}
	return explanation, nil
}

// findText takes a slash as a part of the name if nothing is found with a namespace before it.
func (s service) findText(ctx context.Context, text string) (subjects []fabricapi.Subject, failures []fabricapi.Step) {
	name := fabricapi.ParseName(text)
	if subjects, failures = s.find(ctx, name); len(subjects) > 0 || name.Name == text {
		return subjects, failures
	}
	return s.find(ctx, fabricapi.Name{Name: text})
}

// find gives what exists now before what only the later components remember, and a step for each that could not search.
func (s service) find(ctx context.Context, name fabricapi.Name) (subjects []fabricapi.Subject, failures []fabricapi.Step) {
	var all []fabricapi.Subject
	for ctx, finder := range each(ctx, s.registry, stages) {
		found, err := finder.answerer.Find(ctx, name)
		if err != nil {
			failures = append(failures, fabricapi.Step{Component: finder.id, State: fabricapi.NotSeen, Reason: "search_failed", Detail: "Cannot search: " + err.Error()})
		}
		slices.SortStableFunc(found, func(a, b fabricapi.Subject) int {
			return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Type, b.Type), cmp.Compare(a.Kind, b.Kind), portname.Compare(a.Alias, b.Alias))
		})
		all = append(all, found[:min(len(found), maxFound)]...)
	}
	for _, subject := range all {
		for ctx, runs := range each(ctx, s.registry, processors) {
			if subject.RunID == "" && subject.JobKey != "" {
				subject.RunID = runs.answerer.RunID(ctx, subject.JobKey)
			}
		}
		subjects = merge(subjects, subject)
	}
	return subjects, failures
}

func merge(subjects []fabricapi.Subject, found fabricapi.Subject) []fabricapi.Subject {
	i := slices.IndexFunc(subjects, func(subject fabricapi.Subject) bool { return same(subject, found) })
	if i < 0 {
		return append(subjects, found)
	}
	s := &subjects[i]
	s.Kind, s.Cluster, s.Namespace = cmp.Or(s.Kind, found.Kind), cmp.Or(s.Cluster, found.Cluster), cmp.Or(s.Namespace, found.Namespace)
	s.UID, s.JobKey, s.RunID = cmp.Or(s.UID, found.UID), cmp.Or(s.JobKey, found.JobKey), cmp.Or(s.RunID, found.RunID)
	s.Alias = cmp.Or(s.Alias, found.Alias)
	if s.Name == "" || s.Name == s.RunID {
		s.Name = cmp.Or(found.Name, s.Name) // An exporter may have known it only by its id.
	}
	return subjects
}

func same(a, b fabricapi.Subject) bool {
	equal := func(a, b string) bool { return a != "" && a == b }
	switch {
	case a.Type != b.Type:
		return false
	case a.Type == fabricapi.SubjectNode:
		return a.Name == b.Name && agree(a.Cluster, b.Cluster)
	case a.Type == fabricapi.SubjectPod:
		return equal(a.UID, b.UID)
	}
	return equal(a.UID, b.UID) || equal(a.JobKey, b.JobKey) || equal(a.RunID, b.RunID)
}

// agree takes a cluster that is not named as any.
func agree(a, b string) bool { return a == "" || b == "" || a == b }
