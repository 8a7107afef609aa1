// Package podgroups finds the pods that a scheduler or submitter names as one job, without an owner of a known kind.
package podgroups

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/jobmeta"
)

const sparkSelector = "spark-app-selector"

// Spec describes a kind of group. One that has the kind of a built-in one replaces it.
type Spec struct {
	// Kind is the value of fabric.job.kind.
	Kind string `mapstructure:"kind"`
	// Enabled set to false turns a built-in kind off.
	Enabled *bool `mapstructure:"enabled"`
	// Label or else Annotation is the key whose value names a pod's group.
	Label      string `mapstructure:"label"`
	Annotation string `mapstructure:"annotation"`
	// SizeLabel or else SizeAnnotation is the key whose value is the number of pods.
	SizeLabel      string `mapstructure:"size_label"`
	SizeAnnotation string `mapstructure:"size_annotation"`
	// PreferOwner is for a scheduler that makes groups for Deployments and StatefulSets, which are then the job.
	PreferOwner bool `mapstructure:"prefer_owner"`
}

// rule is a Spec, with functions for what no one label or annotation says.
type rule struct {
	Spec
	name func(*corev1.Pod) string
	size func(*corev1.Pod) int
}

// builtIn is in order of precedence.
func builtIn() []rule {
	const kueue, coscheduling = "kueue.x-k8s.io/pod-group-name", "pod-group.scheduling.sigs.k8s.io"
	const koordinator = "gang.scheduling.koordinator.sh"
	return []rule{
		{Spec: Spec{Kind: "YuniKornApplication"}, name: yuniKornApplication, size: yuniKornGangSize},
		{Spec: Spec{Kind: "KueuePodGroup", Label: kueue, Annotation: kueue, SizeAnnotation: "kueue.x-k8s.io/pod-group-total-count", PreferOwner: true}},
		{Spec: Spec{Kind: "ArmadaGang", Annotation: "armadaproject.io/gangId", SizeAnnotation: "armadaproject.io/gangCardinality"}},
		{Spec: Spec{Kind: "SparkSubmit", Label: sparkSelector}},
		{Spec: Spec{Kind: "SkyPilotCluster", Label: "skypilot-cluster-name"}},
		{Spec: Spec{Kind: "SkyPilotCluster", Label: "skypilot-cluster"}},
		{Spec: Spec{Kind: "SchedulingGroup", PreferOwner: true}, name: schedulingGroup},
		{Spec: Spec{Kind: "CoschedulingPodGroup", Label: "scheduling.x-k8s.io/pod-group", PreferOwner: true}},
		{Spec: Spec{Kind: "CoschedulingPodGroup", Label: coscheduling, PreferOwner: true}},
		{Spec: Spec{Kind: "CoschedulingPodGroup", Label: coscheduling + "/name", PreferOwner: true}},
		{Spec: Spec{Kind: "KoordinatorGang", Annotation: koordinator + "/name", SizeAnnotation: koordinator + "/total-number", PreferOwner: true}},
		{Spec: Spec{Kind: "VolcanoPodGroup", Annotation: "scheduling.k8s.io/group-name", PreferOwner: true}},
		{Spec: Spec{Kind: "VolcanoPodGroup", Annotation: "scheduling.volcano.sh/group-name", PreferOwner: true}},
		{Spec: Spec{Kind: "KAIPodGroup", Annotation: "pod-group-name", PreferOwner: true}},
	}
}

func schedulingGroup(pod *corev1.Pod) string {
	if group := pod.Spec.SchedulingGroup; group != nil && group.PodGroupName != nil {
		return *group.PodGroupName
	}
	return ""
}

// Catalogue is the kinds of group that are turned on, the user's first.
type Catalogue struct{ rules []rule }

// New checks the user's specs. Its error names every bad one.
func New(user []Spec) (*Catalogue, error) {
	var errs []error
	var rules []rule
	rest := builtIn()
	for i, spec := range user {
		sameKind := func(r rule) bool { return r.Kind == spec.Kind }
		if spec.Enabled == nil || *spec.Enabled {
			rules = append(rules, rule{Spec: spec})
			if err := spec.check(); err != nil {
				errs = append(errs, fmt.Errorf("pod_groups[%d]: %w", i, err))
			}
		} else if spec.Label == "" && spec.Annotation == "" && !slices.ContainsFunc(builtIn(), sameKind) {
			errs = append(errs, fmt.Errorf("pod_groups[%d]: %q cannot be turned off, as it is not built in; check its spelling and letter case", i, spec.Kind))
		}
		rest = slices.DeleteFunc(rest, sameKind)
	}
	return &Catalogue{rules: append(rules, rest...)}, errors.Join(errs...)
}

func (s *Spec) check() error {
	if !regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]{0,62}$`).MatchString(s.Kind) || s.Kind == "Pod" {
		return fmt.Errorf("kind must be one word other than Pod, such as Experiment, not %q", s.Kind)
	}
	if s.Label == "" && s.Annotation == "" {
		return errors.New("label or annotation is required")
	}
	// The API server allows capitals in the prefix of an annotation, but not of a label.
	for _, key := range []string{s.Label, s.SizeLabel, strings.ToLower(s.Annotation), strings.ToLower(s.SizeAnnotation)} {
		if problems := validation.IsQualifiedName(key); key != "" && len(problems) > 0 {
			return fmt.Errorf("%q is not the key of a label or annotation: %s", key, strings.Join(problems, "; "))
		}
	}
	return nil
}

// Kinds gives the kind of every group.
func (c *Catalogue) Kinds() []record.Kind {
	kinds := make([]record.Kind, len(c.rules))
	for i := range c.rules {
		kinds[i].Name = c.rules[i].Kind
	}
	return slices.Compact(kinds)
}

// Member is a pod's membership in a group.
type Member struct {
	Kind, Name string
	// Size is 0 if unknown.
	Size        int
	PreferOwner bool
	// Leader is set on the pod whose result is the group's. OwnerLeads is set if that is the pod which owns this one.
	Leader, OwnerLeads bool
}

// GroupOf gives the zero Member for a pod in no group.
func (c *Catalogue) GroupOf(pod *corev1.Pod) Member {
	for i := range c.rules {
		r := &c.rules[i]
		name := cmp.Or(pod.Labels[r.Label], pod.Annotations[r.Annotation])
		if r.name != nil {
			name = r.name(pod)
		}
		if name == "" || jobmeta.CheckName(name) != nil || r.PreferOwner && generated(name, pod) {
			continue
		}
		size, _ := strconv.Atoi(cmp.Or(pod.Labels[r.SizeLabel], pod.Annotations[r.SizeAnnotation])) // Bad text is an unknown size.
		if r.size != nil {
			size = r.size(pod)
		}
		return Member{
			Kind: r.Kind, Name: name, Size: max(size, 0), PreferOwner: r.PreferOwner,
			Leader: pod.Labels["spark-role"] == "driver", OwnerLeads: pod.Labels[sparkSelector] != "",
		}
	}
	return Member{}
}

// generated reports whether the name ends in the UID of the pod, or of its ReplicaSet or the like.
// Volcano and KAI make such a group for every pod that they schedule, a web server's too.
func generated(name string, pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return strings.HasSuffix(name, "-"+string(pod.UID)) ||
		owner != nil && strings.HasPrefix(owner.APIVersion, "apps/") && strings.HasSuffix(name, "-"+string(owner.UID))
}
