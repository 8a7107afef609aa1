// Package similar finds the names that a person may have meant.
package similar

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	maxCandidates = 8
	// maxLength is that of a namespace and a name in Kubernetes, and bounds the work for each name.
	maxLength = 63 + 1 + 253
)

// Names gives the few of the known names that contain what was typed or are a few letters from it, nearest first.
// What was typed may also be only the part of a name after its slash, or before its domain.
func Names(typed string, known []string) []string {
	if typed = fold(typed); typed == "" || len(typed) > maxLength {
		return nil
	}
	allowed := 1 + len(typed)/4
	distances := map[string]int{}
	for _, name := range known {
		whole := fold(name[:min(len(name), maxLength)])
		host, _, _ := strings.Cut(whole, ".")
		distance := min(
			levenshtein.ComputeDistance(typed, whole),
			levenshtein.ComputeDistance(typed, host),
			1+levenshtein.ComputeDistance(afterSlash(typed), afterSlash(whole)))
		if distance <= allowed || strings.Contains(whole, typed) {
			distances[name] = distance
		}
	}
	nearest := slices.SortedFunc(maps.Keys(distances), func(a, b string) int { return cmp.Or(distances[a]-distances[b], strings.Compare(a, b)) })
	return nearest[:min(len(nearest), maxCandidates)]
}

func fold(name string) string { return strings.ReplaceAll(strings.ToLower(name), "-", "") }

func afterSlash(name string) string { return name[strings.LastIndex(name, "/")+1:] }
