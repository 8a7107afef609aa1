package history_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// edge is a change, which took effect at some time during the calls that made it.
type edge struct{ from, until time.Time }

func timed(change func()) edge {
	from := time.Now()
	change()
	return edge{from, time.Now()}
}

func (e edge) near(from, until time.Time) bool {
	return e.until.Add(margin).After(from) && e.from.Add(-margin).Before(until)
}

// tenure is one pod's time on a VF.
type tenure struct {
	job        string
	vf         vf
	begin, end edge
}

// question names one or more VFs.
type question struct {
	name string
	vfs  []vf
}

// truth is what a churn did.
type truth []*tenure

// during gives the lines of lab.Holdings for a time, unless one of the VFs changed hands in or near it.
func (t truth) during(q question, from, until time.Time) (lines []string, plain bool) {
	for _, held := range t {
		switch {
		case !slices.Contains(q.vfs, held.vf):
		case held.begin.near(from, until) || held.end.near(from, until):
			return nil, false
		case held.begin.until.Before(from) && held.end.from.After(until):
			lines = append(lines, held.vf.heldBy(held.job))
		}
	}
	slices.Sort(lines)
	return lines, true
}

// tally counts answers by their verdict.
type tally struct {
	right, doubtful int
	wrong           []string
}

// judge takes as wrong a holder that is false and not approximate, known or not, and one that is missing from a known time.
func (t *tally) judge(q question, want []string, answer *fabricapi.Holders) {
	got := lab.Holdings(answer)
	invented := slices.ContainsFunc(got, func(line string) bool {
		return !strings.HasSuffix(line, " approximate") && !slices.Contains(want, line)
	})
	missing := slices.ContainsFunc(want, func(line string) bool {
		return !slices.Contains(got, line) && !slices.Contains(got, line+" approximate")
	})
	switch {
	case invented || missing && answer.Known:
		t.wrong = append(t.wrong, fmt.Sprintf("%s at %s (known: %t) has %q, not %q", q.name, answer.At.UTC().Format(time.StampMilli), answer.Known, got, want))
	case answer.Known && slices.Equal(got, want):
		t.right++
	default:
		t.doubtful++
	}
}

func (t *tally) total() int { return t.right + t.doubtful + len(t.wrong) }

func (t *tally) shareRight() float64 { return float64(t.right) / float64(t.total()) }

func (t *tally) String() string {
	return fmt.Sprintf("%d plainly right, %d in doubt, %d confidently wrong", t.right, t.doubtful, len(t.wrong))
}
