package questions

import (
	"cmp"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/coverage"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// certainty is the time for which an answer is whole. It begins as all that is kept, and each thing that the answer rests on narrows it.
type certainty struct {
	known          span.Set
	confirmedUntil span.Instant
	// doubt is the first reason for which the time asked for is not known, unless that is only that nothing vouches for it.
	doubt string
}

type knowledgeKey struct {
	subject record.Subject
	scope   fabricapi.Scope
}

func inCluster(cluster string) fabricapi.Scope { return fabricapi.Scope{Cluster: cluster, Set: true} }

func (q *question) know(subject record.Subject, scope fabricapi.Scope) (k coverage.Knowledge, err error) {
	k, found := q.knowledge[knowledgeKey{subject, scope}]
	if !found {
		var cluster *string
		if scope.Set {
			cluster = &scope.Cluster
		}
		k, err = q.Knowledge(subject, cluster, q.present)
		q.knowledge[knowledgeKey{subject, scope}] = k
	}
	return k, err
}

// restOn makes the answer depend on the coverage of a subject.
func (q *question) restOn(subject record.Subject, scope fabricapi.Scope) error {
	k, err := q.know(subject, scope)
	for _, source := range k.Troubled {
		if q.doubt == "" && q.at >= source.Since && q.known.Covers(q.window) && !k.Known.Covers(q.at.Span()) {
			q.doubt = Describe(source) + "; `fabricctl check` says what to do"
		}
	}
	q.known, q.confirmedUntil = q.known.Intersect(k.Known), min(q.confirmedUntil, k.ConfirmedUntil)
	return err
}

// Describe says why a source does not vouch for the present.
func Describe(source coverage.TroubledSource) string {
	subject := "the " + string(source.Subject)
	if source.Cluster != "" {
		subject += " of " + source.Cluster
	}
	switch source.Trouble {
	case coverage.Silent:
		return "the collector that watches " + subject + " has gone silent"
	case coverage.RecordsMissing:
		return "records about " + subject + " are missing"
	case coverage.NotWritable:
		return "the history cannot be written"
	default:
		return subject + " are not being watched, or their changes cannot be saved"
	}
}

// castDoubt takes times out of those that are known, for a reason that completes "Not known: ".
func (q *question) castDoubt(why string, spans ...span.Span) {
	wasKnown := q.known.Covers(q.window)
	if q.known = q.known.Without(spans...); wasKnown && !q.known.Covers(q.window) {
		q.doubt = why
	}
}

func (q *question) moment() fabricapi.Moment {
	moment := fabricapi.Moment{At: cmp.Or(q.At, q.at.Time()).UTC(), Known: q.known.Covers(q.window), Doubt: q.doubt}
	// A doubt is looked for only in the window, so nothing says when it ends.
	if i := slices.IndexFunc(q.known, func(s span.Span) bool { return q.at < s.Until }); i >= 0 && (q.doubt == "" || q.known[i].Since <= q.at) {
		moment.KnownSince = q.known[i].Since.Time()
	}
	// An answer that is not known lists holders too, and those may have let go since.
	if q.at >= q.confirmedUntil && (moment.Known || q.at <= q.present.Now) {
		moment.ConfirmedUntil = q.confirmedUntil.Time()
	}
	return moment
}

// certainUntil gives the time from which a holding may have ended without the history's knowing, or Forever.
func (q *question) certainUntil(h *store.Holding, cluster string) (span.Instant, error) {
	if !h.EndUnseen && (h.Until != span.Forever || h.FromEvents()) {
		return h.Unconfirmed, nil
	}
	k, err := q.know(record.SubjectJobs, inCluster(cluster))
	proven := h.Since
	if !h.EndUnseen {
		proven = max(proven, h.Reported+1)
	}
	for _, known := range k.Known.Intersect(span.Set{h.Span}) {
		proven = max(proven, known.Until)
	}
	if proven > q.present.Now && h.Until == span.Forever {
		proven = span.Forever
	}
	return min(proven, h.Unconfirmed), err
}
