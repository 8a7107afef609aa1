package fabricapi

import (
	"fmt"
	"slices"
	"strings"
)

// Sentence turns a fix, which the log has after a colon, into one that stands alone.
func Sentence(fix string) string {
	first := min(len(fix), 1)
	return strings.ToUpper(fix[:first]) + fix[first:]
}

// Count gives a number with a noun that takes an s, such as "1 node" and "2 nodes".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// namesInADetail keeps a sentence about 5,000 nodes readable.
const namesInADetail = 8

// Some lists the first few of the names in order, and counts the rest.
func Some(names []string) string {
	sorted := slices.Sorted(slices.Values(names))
	if len(sorted) <= namesInADetail {
		return strings.Join(sorted, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(sorted[:namesInADetail], ", "), len(sorted)-namesInADetail)
}
