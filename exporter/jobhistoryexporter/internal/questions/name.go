package questions

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// maxCandidates keeps the reply to a name that hundreds of namespaces have readable.
const maxCandidates = 50

// maxCounted is the most names that an error counts, as a search may stop before it has found them all.
const maxCounted = 100

func notFound(what, typed string, candidates []string) error {
	err := fabricapi.Errorf(fabricapi.NotFound, "the history has no %s %q", what, typed)
	err.Candidates = candidates
	return err
}

func ambiguous(typed string, candidates []string) error {
	candidates = slices.Compact(slices.Sorted(slices.Values(candidates)))
	err := fabricapi.Errorf(fabricapi.Ambiguous, "%q fits %d names in the history", typed, len(candidates))
	if len(candidates) > maxCounted {
		err.Message = fmt.Sprintf("%q fits more than %d names in the history", typed, maxCounted)
	}
	err.Candidates = candidates[:min(len(candidates), maxCandidates)]
	return err
}

// askable puts, in place of each name that resolve finds ambiguous, the names that it stands for.
func askable(names []string, resolve func(name string) error) (candidates []string) {
	for _, name := range names {
		if err, ok := errors.AsType[*fabricapi.Error](resolve(name)); ok && err.Code == fabricapi.Ambiguous {
			candidates = append(candidates, err.Candidates...)
		} else {
			candidates = append(candidates, name)
		}
	}
	return candidates[:min(len(candidates), maxCandidates)]
}

// preferExact keeps only the values that have the name as it was typed, if there are any.
func preferExact[T any](values []T, typed string, name func(T) string) []T {
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		if exact := slices.DeleteFunc(slices.Clone(values), func(v T) bool { return !same(name(v), typed) }); len(exact) > 0 {
			return exact
		}
	}
	return values
}
