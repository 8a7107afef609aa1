package kinds

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// podKind may own pods and links, as a Spark driver and a LeaderWorkerSet's leader do.
const podKind = "Pod"

// HelperSet is a set of kinds that have helper pods, one bit each.
type HelperSet uint64

// Kind is a compiled Spec.
type Kind struct {
	ID   record.Kind
	Link bool
	// Helpers holds this kind alone, or nothing if it has no helper pods.
	Helpers HelperSet

	// Descendants has the kinds that may lie, at any depth, between this one and its pods.
	Descendants []*Kind

	partOf     []record.Kind
	helperPods []labels.Selector
	rules      rules
}

// Catalogue is the kinds that are turned on.
type Catalogue struct {
	all  []*Kind
	byID map[record.Kind]*Kind
}

// New compiles the built-in kinds with the user's changes. Its error names every bad field.
func New(user []Spec) (*Catalogue, error) {
	specs, err := withBuiltIn(user)
	if err != nil {
		return nil, err
	}
	compiler, err := newCompiler()
	if err != nil {
		return nil, err
	}
	catalogue := &Catalogue{byID: map[record.Kind]*Kind{}}
	var errs []error
	nextHelpers := HelperSet(1)
	for i := range specs {
		spec := &specs[i]
		if spec.Enabled != nil && !*spec.Enabled {
			continue
		}
		kind, problems := compile(spec, specs, compiler)
		if len(kind.helperPods) > 0 {
			if nextHelpers == 0 {
				problems = append(problems, errors.New("helper_pods: at most 64 kinds may have them"))
			}
			kind.Helpers, nextHelpers = nextHelpers, nextHelpers<<1
		}
		for _, problem := range problems {
			errs = append(errs, fmt.Errorf("kinds: %s: %w", kind.ID, problem))
		}
		catalogue.all = append(catalogue.all, kind)
		catalogue.byID[kind.ID] = kind
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	for _, kind := range catalogue.all {
		catalogue.findDescendants(kind, kind)
	}
	return catalogue, nil
}

func (c *Catalogue) findDescendants(top, owner *Kind) {
	for _, kind := range c.all {
		if slices.Contains(kind.partOf, owner.ID) && !slices.Contains(top.Descendants, kind) {
			top.Descendants = append(top.Descendants, kind)
			c.findDescendants(top, kind)
		}
	}
}

func compile(spec *Spec, all []Spec, compiler *compiler) (*Kind, []error) {
	kind := &Kind{ID: spec.id(), Link: spec.Link != nil && *spec.Link}
	var errs []error
	kind.rules, errs = compiler.compileRules(spec)
	for _, owner := range spec.PartOf {
		name, group, _ := strings.Cut(owner, ".")
		id := record.Kind{Group: group, Name: name}
		if owner != podKind && !slices.ContainsFunc(all, func(other Spec) bool { return other.id() == id }) {
			errs = append(errs, fmt.Errorf("part_of: %q is not in the catalogue; write it as Kind.group, and add it to kinds if it is new", owner))
		}
		kind.partOf = append(kind.partOf, id)
	}
	for _, text := range spec.HelperPods {
		selector, err := labels.Parse(text)
		if err == nil && selector.Empty() {
			err = errors.New("it would match every pod")
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("helper_pods: %q: %w", text, err))
			continue
		}
		kind.helperPods = append(kind.helperPods, selector)
	}
	return kind, errs
}

// All gives every kind.
func (c *Catalogue) All() []*Kind { return c.all }

// Standalone reports whether the kind is Deployment or StatefulSet: a link that is the job if nothing is above it and its pods hold NICs.
func (k *Kind) Standalone() bool {
	return k.Link && k.ID.Group == "apps" && (k.ID.Name == "Deployment" || k.ID.Name == "StatefulSet")
}

// Needed gives the kinds to watch: those that are served, less the links that lead to none that can be a job.
func (c *Catalogue) Needed(served func(record.Kind) bool, otherWorkloads bool) []*Kind {
	var needed []*Kind
	leadsUp := func(kind *Kind) bool {
		return slices.ContainsFunc(needed, func(owner *Kind) bool { return slices.Contains(kind.partOf, owner.ID) })
	}
	for grown := true; grown; {
		grown = false
		for _, kind := range c.all {
			if served(kind.ID) && !slices.Contains(needed, kind) && (!kind.Link || otherWorkloads && kind.Standalone() || leadsUp(kind)) {
				needed, grown = append(needed, kind), true
			}
		}
	}
	return needed
}

// HelperOf gives the kinds in whose jobs a pod with these labels is a helper.
func (c *Catalogue) HelperOf(podLabels labels.Set) HelperSet {
	var set HelperSet
	for _, kind := range c.all {
		for _, selector := range kind.helperPods {
			if selector.Matches(podLabels) {
				set |= kind.Helpers
			}
		}
	}
	return set
}

// Owner is the one owner reference that a walk follows. Its zero value is no owner.
type Owner struct {
	UID string
	// Kind is nil if the owner is a pod, or of no kind in the catalogue.
	Kind  *Kind
	IsPod bool
}

// Known reports whether a walk can follow the owner.
func (o Owner) Known() bool { return o.Kind != nil || o.IsPod }

// OwnerOfPod picks among a pod's owners.
func (c *Catalogue) OwnerOfPod(references []metav1.OwnerReference) Owner {
	return c.pick(references, func(record.Kind) bool { return true })
}

// OwnerOf picks among the owners that an object of the kind may be part of.
func (c *Catalogue) OwnerOf(kind *Kind, references []metav1.OwnerReference) Owner {
	return c.pick(references, func(id record.Kind) bool { return slices.Contains(kind.partOf, id) })
}

// pick prefers the controller, but not every operator marks itself as one.
func (c *Catalogue) pick(references []metav1.OwnerReference, allowed func(record.Kind) bool) Owner {
	var best Owner
	for i := range references {
		reference := &references[i]
		id := KindOf(reference)
		owner := Owner{UID: string(reference.UID), Kind: c.byID[id], IsPod: id == record.Kind{Name: podKind}}
		if !owner.Known() || !allowed(id) {
			continue
		}
		if reference.Controller != nil && *reference.Controller {
			return owner
		}
		if !best.Known() {
			best = owner
		}
	}
	return best
}

// KindOf gives the kind that a reference names.
func KindOf(reference *metav1.OwnerReference) record.Kind {
	group, _, hasGroup := strings.Cut(reference.APIVersion, "/")
	if !hasGroup {
		group = ""
	}
	return record.Kind{Group: group, Name: reference.Kind}
}
