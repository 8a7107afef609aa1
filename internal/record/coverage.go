package record

import "time"

const (
	// CoverageInterval is how often a watermark is repeated.
	CoverageInterval = 10 * time.Second
	// CoverageLifetime is how long one that is open speaks for the present.
	CoverageLifetime = 2 * CoverageInterval
)

// Watermark says that everything which happened to the subject from Since to Until has been sent.
type Watermark struct {
	// Subject is SubjectJobs or SubjectNodes.
	Subject Subject `json:"subject"`
	// Since is zero if it vouches for no time.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// Open is set while later changes are being sent as they happen.
	Open bool `json:"open,omitempty"`
	// Retraction is the newest, or zero. Each later watermark repeats it, so that the loss of one does not undo it.
	Retraction Retraction `json:"retraction,omitzero"`
}

// Retraction is a time that earlier watermarks vouched for in part, and in which a watch turned out to have been broken.
type Retraction struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
}

// Coverage is a watermark with the numbers of the records that it rests on.
type Coverage struct {
	Watermark
	// First is the number from which the records are enough: all that was open then has had a record since.
	// It is 0 if there is no such number yet.
	First uint64
	// Last is the number of the newest record.
	Last uint64
}

// Subject gives the sequence in which the event is numbered, or "" if a history has no use for it.
func (e Event) Subject() Subject {
	switch e.Name {
	case JobStarted, JobUpdated, JobFinished, JobHoldings:
		return SubjectJobs
	case NodeUpdated, NodeRemoved:
		return SubjectNodes
	case SourceCoverage:
		return e.Coverage.Subject
	}
	return ""
}
