package keyqueue

import (
	"fmt"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const fixRefusal = "Mend what the error names. Nothing is lost meanwhile, unless the collector restarts"

// Explain gives a step if the key's records wait for a retry.
func (q *Queue[K]) Explain(key K) []fabricapi.Step {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.refused[key] == nil {
		return nil
	}
	return []fabricapi.Step{{
		State: fabricapi.HeldBack, Reason: "next_component", Fix: fixRefusal,
		Detail: "The next component refuses its records: " + record.Truncate(q.refused[key].Error()),
	}}
}

// Check gives a failure if any key's records do.
func (q *Queue[K]) Check() []fabricapi.Check {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, err := range q.refused {
		return []fabricapi.Check{{
			Name: "pipeline", Status: fabricapi.Failed, Fix: fixRefusal,
			Detail: fmt.Sprintf("The next component refuses records (keys that wait: %d): %s", len(q.refused), record.Truncate(err.Error())),
		}}
	}
	return nil
}
