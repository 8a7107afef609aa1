package jobhistoryexporter

import (
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/coverage"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/internal/peer"
)

const (
	// missingFor is how long a record must be missing to count as lost. One that was refused comes again within 10 s.
	missingFor = 15 * time.Second
	// repeatInterval is the least time between two requests, as every exporter gets a record for all that is open.
	repeatInterval = time.Minute
)

// repeatRequests asks this collector's lifecycle processor for all that is open, when the numbers show that a record was lost.
type repeatRequests struct {
	link   *peer.Link
	logger *zap.Logger

	mu sync.Mutex
	// holes has the lowest missing number of each source that lacks one, by its id.
	holes map[int64]hole
	asked time.Time
}

type hole struct {
	number uint64
	since  time.Time
	// asks counts the requests since the source was last whole. None helps if it is in another collector, or a filter drops the repeats too.
	asks int
}

func newRepeatRequests(link *peer.Link, logger *zap.Logger) *repeatRequests {
	return &repeatRequests{link: link, logger: logger, holes: map[int64]hole{}}
}

func (r *repeatRequests) askIfMissing(sources []coverage.Source) {
	if r.due(sources) {
		r.link.AskForCatchUp()
	}
}

func (r *repeatRequests) due(sources []coverage.Source) (due bool) {
	const mostDoublings = 10
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range sources {
		s := &sources[i]
		h, missing := r.holes[s.ID], s.Missing()
		switch {
		case missing == 0 || s.Retired != span.Forever:
			delete(r.holes, s.ID)
		case missing != h.number:
			r.holes[s.ID] = hole{number: missing, since: time.Now(), asks: h.asks}
		case time.Since(h.since) >= missingFor && time.Since(r.asked) >= repeatInterval<<min(h.asks, mostDoublings):
			if h.asks++; h.asks == 1 {
				r.logger.Warn("The history lacks records, and needs all that is open sent again. "+fixMissing, zap.String("cluster", s.Cluster))
			}
			r.holes[s.ID], due = h, true
		}
	}
	if due {
		r.asked = time.Now()
	}
	return due
}
