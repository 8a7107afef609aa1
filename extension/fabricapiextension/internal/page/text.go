package page

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

const day = 24 * time.Hour

// number writes a count with commas between its thousands.
func number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", number(n/1000), n%1000)
}

// count writes a number with its noun, such as "1 switch" or "2,048 nodes".
func count(n int, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case strings.HasSuffix(noun, "ch"):
		return number(n) + " " + noun + "es"
	default:
		return number(n) + " " + noun + "s"
	}
}

// words turns a constant of the API, such as not_verified, into words.
func words(constant any) string { return strings.ReplaceAll(fmt.Sprint(constant), "_", " ") }

// stateMeaning explains a state of a run that no job event has, and gives "" for the others.
func stateMeaning(state string) string {
	switch state {
	case fabricapi.StateStarting:
		return "It holds nodes or NICs, and has not started yet."
	case fabricapi.StateNotStarted:
		return "It held nodes or NICs, and let go before the job started."
	case fabricapi.StateUnknown:
		return "It has ended, and the record of how was lost."
	default:
		return ""
	}
}

// phrase is a piece of a component's sentence.
type phrase struct {
	Text string
	Code bool
}

// phrases splits a sentence at its backticks, which enclose settings and commands.
func phrases(sentence string) (all []phrase) {
	pieces := strings.Split(sentence, "`")
	if len(pieces)%2 == 0 {
		return []phrase{{Text: sentence}}
	}
	for i, piece := range pieces {
		all = append(all, phrase{piece, i%2 == 1})
	}
	return all
}

// duration writes the two largest units.
func duration(d time.Duration) string {
	switch {
	case d >= day:
		return fmt.Sprintf("%dd %dh", d/day, d%day/time.Hour)
	case d >= time.Hour:
		return fmt.Sprintf("%dh %dm", d/time.Hour, d%time.Hour/time.Minute)
	case d >= time.Minute:
		return fmt.Sprintf("%dm %ds", d/time.Minute, d%time.Minute/time.Second)
	default:
		return fmt.Sprintf("%ds", max(d, 0)/time.Second)
	}
}
