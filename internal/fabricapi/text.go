package fabricapi

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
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

// List gives all of the names, in order.
func List(names []string) string { return strings.Join(sorted(names), ", ") }

func sorted(names []string) []string {
	return slices.SortedFunc(slices.Values(names), portname.Compare)
}

// namesInADetail keeps a sentence about 5,000 nodes readable.
const namesInADetail = 8

// Some lists the first few of the names in order, and counts the rest. It is for people, and never goes into JSON.
func Some(names []string) string {
	if len(names) <= namesInADetail {
		return List(names)
	}
	return fmt.Sprintf("%s and %d more", List(sorted(names)[:namesInADetail]), len(names)-namesInADetail)
}

// brief shortens the List of the names in a sentence.
func brief(sentence string, names []string) string {
	return strings.Replace(sentence, List(names), Some(names), 1)
}
