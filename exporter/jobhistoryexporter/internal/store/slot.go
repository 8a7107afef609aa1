package store

import (
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/database"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
)

// slot groups the rows of about the same start and length. A question about one time looks into two slots
// for each length and no others, so its cost does not grow with the history. New rows also stay together on disk.
type slot int64

// openSlot has the rows that have not ended, and those that lasted for years.
const openSlot slot = 0

const (
	shortestSlot = span.Instant(4 * time.Hour)
	// slotLengths is the number of lengths, of which each is slotGrowth times the one before.
	slotLengths = 4
	slotGrowth  = 16
)

// forever is span.Forever. A query must spell it out to use the index that has only the rows which have ended.
const forever = "9223372036854775807"

// overlapping gives the condition for the rows that overlap the window, whose ends must be the parameters $1 and $2.
// It spells the slots out, or PostgreSQL would not begin with them. until is how the condition reads that column.
func (r Reader) overlapping(window span.Span, until string) (string, error) {
	slots, err := database.Select(r.tx, database.OneColumn[slot], "SELECT slot FROM slots WHERE until > $1 AND since < $2", window.Since, window.Until)
	return " slot IN (" + database.Numbers(append(slots, openSlot)...) + ") AND " + until + " > $1 AND since < $2 ", err
}

func (r Reader) holdingsOverlapping(window span.Span) (string, error) {
	return r.overlapping(window, "until")
}

// runsOverlapping has a sum that keeps the planner from the index of all runs' ends.
func (r Reader) runsOverlapping(window span.Span) (string, error) {
	return r.overlapping(window, "until + 0")
}

// slotOf also gives a span that has all rows of the slot.
func slotOf(s span.Span) (slot, span.Span) {
	length := shortestSlot
	for level := range slot(slotLengths) {
		if number := s.Since / length; s.Until-s.Since <= length && number < span.Forever/length-2 {
			return 1 + level + slotLengths*slot(number), span.Of(number*length, (number+2)*length)
		}
		length *= slotGrowth
	}
	return openSlot, span.Always()
}

// slotFor gives the slot of a row that is about to be written.
func (w *Writer) slotFor(s span.Span) (slot, error) {
	target, bounds := slotOf(s)
	if w.slots[target] {
		return target, nil
	}
	w.slots[target] = true
	return target, w.tx.Exec("INSERT INTO slots VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", target, bounds.Since, bounds.Until)
}
