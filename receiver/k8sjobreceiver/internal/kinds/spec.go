// Package kinds is the catalogue of workload kinds: who may own what, and how to read each one's status.
package kinds

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/confmap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

//go:embed catalogue.yaml
var builtIn []byte

// Spec describes a kind. One that has the group and kind of a built-in one replaces the fields that it sets.
type Spec struct {
	Group string `mapstructure:"group"`
	Kind  string `mapstructure:"kind"`
	// Enabled set to false turns the kind off.
	Enabled *bool `mapstructure:"enabled"`
	// Link marks a kind that only connects pods to a job above it.
	Link *bool `mapstructure:"link"`
	// PartOf lists the owners, as Kind.group, whose job an object of this kind is part of.
	PartOf []string `mapstructure:"part_of"`
	// HelperPods lists label selectors for launchers and submitters.
	HelperPods []string `mapstructure:"helper_pods"`

	// The rest are CEL expressions. An empty one removes a built-in one.
	Outcome      *string `mapstructure:"outcome"`
	EarlyOutcome *string `mapstructure:"early_outcome"`
	Reason       *string `mapstructure:"reason"`
	Suspended    *string `mapstructure:"suspended"`
	StartTime    *string `mapstructure:"start_time"`
	EndTime      *string `mapstructure:"end_time"`
	ExpectedPods *string `mapstructure:"expected_pods"`
	Queue        *string `mapstructure:"queue"`
}

func (s *Spec) id() record.Kind { return record.Kind{Group: s.Group, Name: s.Kind} }

func (s *Spec) override(with *Spec) {
	s.Enabled = cmp.Or(with.Enabled, s.Enabled)
	s.Link = cmp.Or(with.Link, s.Link)
	if with.Outcome != nil {
		// The built-in early signs foretell the built-in outcome, not the user's.
		s.Outcome, s.EarlyOutcome = with.Outcome, nil
	}
	s.EarlyOutcome = cmp.Or(with.EarlyOutcome, s.EarlyOutcome)
	s.Reason = cmp.Or(with.Reason, s.Reason)
	s.Suspended = cmp.Or(with.Suspended, s.Suspended)
	s.StartTime = cmp.Or(with.StartTime, s.StartTime)
	s.EndTime = cmp.Or(with.EndTime, s.EndTime)
	s.ExpectedPods = cmp.Or(with.ExpectedPods, s.ExpectedPods)
	s.Queue = cmp.Or(with.Queue, s.Queue)
	if with.PartOf != nil {
		s.PartOf = with.PartOf
	}
	if with.HelperPods != nil {
		s.HelperPods = with.HelperPods
	}
}

// withBuiltIn lays the user's specs over the built-in ones.
func withBuiltIn(user []Spec) ([]Spec, error) {
	specs, err := parseKinds(builtIn)
	if err != nil {
		return nil, fmt.Errorf("the built-in kinds: %w", err)
	}
	for i := range user {
		spec := &user[i]
		same := func(other Spec) bool { return other.id() == spec.id() }
		known := slices.IndexFunc(specs, same)
		switch {
		case spec.Kind == "" || spec.Group == "":
			return nil, fmt.Errorf("kinds[%d]: group and kind are required", i)
		case strings.Contains(spec.Group, "/"):
			return nil, fmt.Errorf("kinds[%d]: group %q must have no version; API discovery finds that", i, spec.Group)
		case slices.ContainsFunc(user[:i], same):
			return nil, fmt.Errorf("kinds[%d]: %s is listed twice", i, spec.id())
		case known >= 0:
			specs[known].override(spec)
		case spec.Enabled != nil && !*spec.Enabled && spec.Outcome == nil:
			return nil, fmt.Errorf("kinds[%d]: %s cannot be turned off, as it is not built in; check its spelling and letter case", i, spec.id())
		default:
			specs = append(specs, *spec)
		}
	}
	return specs, nil
}

func parseKinds(text []byte) ([]Spec, error) {
	retrieved, err := confmap.NewRetrievedFromYAML(text)
	if err != nil {
		return nil, err
	}
	conf, err := retrieved.AsConf()
	if err != nil {
		return nil, err
	}
	var file struct {
		Kinds []Spec `mapstructure:"kinds"`
	}
	err = conf.Unmarshal(&file)
	return file.Kinds, err
}
