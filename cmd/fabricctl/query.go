package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/moment"
)

// question is a command that asks the history, with its flags.
type question struct {
	*cobra.Command
	query     fabricapi.Query
	at, since string
	exitCode  bool
}

func newQuestion(command *cobra.Command) *question {
	q := &question{Command: command}
	q.Flags().StringVar(&q.at, "at", "now", `the moment, such as "2026-01-31 02:10", "Jan 31 02:10:07", 02:10 or "2h ago"`)
	return q
}

func (q *question) addRunPages() {
	q.Flags().IntVar(&q.query.Limit, "limit", 0, fmt.Sprintf("the most runs to list, up to %d", fabricapi.MaxRuns))
	q.Flags().IntVar(&q.query.Offsets.Main, "offset", 0, "how many runs to skip")
}

func (q *question) addSince() {
	q.Flags().StringVar(&q.since, "since", "", "answer for all the time from this moment until --at")
}

func (q *question) addExitCode(some string) {
	q.Flags().BoolVar(&q.exitCode, "exit-code", false, "exit with 2 if "+some+", with 3 if that is not known, and else with 0")
}

// readFlags completes the query.
func (q *question) readFlags(zone *time.Location) (err error) {
	for param, offset := range q.query.Offsets.ByParam() {
		if *offset < 0 {
			return fmt.Errorf("--%s must not be negative", strings.ReplaceAll(param, "_", "-"))
		}
	}
	if q.exitCode && q.query.Offsets.Main > 0 {
		return errors.New("--exit-code cannot judge a later page; leave out --offset")
	}
	now := time.Now().In(zone)
	if q.query.At, err = moment.Parse(q.at, now); err != nil {
		return fmt.Errorf("--at: %w", err)
	}
	if q.query.Since, err = moment.ParseSince(q.since, q.query.At, now); err != nil {
		return fmt.Errorf("--since: %w", err)
	}
	return nil
}

// askHistory asks the question, and prints the answer.
func askHistory[A any](c *cli, q *question, ask func(fabricapi.History, context.Context, fabricapi.Query) (*A, error), show printing[A]) (*A, error) {
	if err := q.readFlags(c.zone); err != nil {
		return nil, err
	}
	return answer(c, q.Command, func(ctx context.Context) (*A, error) { return ask(c.client, ctx, q.query) }, show)
}

// The exit statuses of --exit-code, besides 0 for none and 1 for an error.
const (
	statusSome     = 2
	statusNotKnown = 3
)

// status takes an empty answer whose coverage is overdue as not known, since a script cannot read the warning.
func (q *question) status(found int, when fabricapi.Moment) int {
	switch {
	case !q.exitCode:
		return 0
	case found > 0:
		return statusSome
	case !when.Known || when.Overdue():
		return statusNotKnown
	}
	return 0
}

// heading states the moment and zone that were taken, and whether the history knows that moment.
func (q *question) heading(p *printer, subject string, when fabricapi.Moment) {
	at := when.At
	if q.query.At.IsZero() {
		at = at.Truncate(time.Second)
	}
	if q.query.Since.IsZero() {
		p.line("%s at %s", subject, moment.Format(at.In(p.zone)))
	} else {
		p.line("%s from %s to %s", subject, p.time(q.query.Since.Truncate(time.Second)), moment.Format(at.In(p.zone)))
	}
	p.doubt(when)
}

func (p *printer) doubt(when fabricapi.Moment) {
	switch {
	case when.Overdue():
		p.line("Confirmed only until %s: what has changed since may be missing. Ask again.", p.time(when.ConfirmedUntil.Truncate(time.Second)))
	case when.Known:
	case when.Doubt != "":
		p.line("Not known: %s.", when.Doubt)
	case when.KnownSince.IsZero():
		p.line("Not known: the history cannot vouch for that time, or for any since. Run `fabricctl check`.")
	default:
		p.line("Not known: the history cannot vouch for that time. It is known from %s.", p.time(when.KnownSince))
	}
}

// confirmation keeps an answer about the last seconds from passing for a final one. A source that polls learns of a new job only at its next poll.
func (p *printer) confirmation(when fabricapi.Moment) {
	if when.Known && !when.ConfirmedUntil.IsZero() && !when.Overdue() {
		p.line("This is confirmed until %s. A later change may be missing.", p.time(when.ConfirmedUntil.Truncate(time.Second)))
	}
}

// leftOut says what follows a page of a list, and how to get it.
func (p *printer) leftOut(noun, flagName string, offset, listed, omitted int) {
	if omitted > 0 {
		p.line("Not listed: %s. Next page: %s %d", fabricapi.Count(omitted, "more "+noun), flagName, offset+listed)
	} else {
		p.pastTheEnd(noun, flagName, offset, listed)
	}
}

// pastTheEnd keeps an empty page from passing for an empty list.
func (p *printer) pastTheEnd(noun, flagName string, offset, listed int) {
	if offset > 0 && listed == 0 {
		p.line("No more %ss: %s %d is past the last.", noun, flagName, offset)
	}
}
