package record

import (
	stdjson "encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
)

const observationName Name = "fabric.observation"

// Observation is what a receiver tells the lifecycle processor. It is no part of the public
// record format, so it travels as one JSON attribute. Exactly one of the pointers is set.
type Observation struct {
	Origin        Origin         `json:"origin"`
	Job           *JobSnapshot   `json:"job,omitempty"`
	Node          *NodeSnapshot  `json:"node,omitempty"`
	Marker        *Marker        `json:"marker,omitempty"`
	Attached      *Attached      `json:"attached,omitempty"`
	Health        *Health        `json:"health,omitempty"`
	OwnerlessPods *OwnerlessPods `json:"ownerless,omitempty"`
	// Sightings follow the snapshot of their job, unless that is held back.
	Sightings *Sightings `json:"sightings,omitempty"`
	Watermark *Watermark `json:"watermark,omitempty"`
	// Watched is all that a job receiver looks at. Open jobs outside it will get no more news.
	Watched *Scope `json:"watched,omitempty"`
	Sight   *Sight `json:"sight,omitempty"`
}

// Origin places an observation among those of its receiver, without trusting the clock.
type Origin struct {
	Receiver string `json:"receiver"`
	// Session is new each time that the receiver starts; Sequence rises within it.
	Session  string `json:"session"`
	Sequence uint64 `json:"sequence"`
}

// NewOrigin begins a session of the receiver with the given id.
func NewOrigin(receiver string) Origin { return Origin{Receiver: receiver, Session: uuid.NewString()} }

// Follows reports whether o may be newer than last. A repeated or overtaken observation is not.
func (o Origin) Follows(last Origin) bool {
	return o.Session != last.Session || o.Sequence > last.Sequence
}

// Next advances a receiver's own origin and returns it.
func (o *Origin) Next() Origin {
	o.Sequence++
	return *o
}

// AddObservation appends an observation. It fails only on a time that is no PlausibleTime.
func (b *Batch) AddObservation(observation Observation, now time.Time) error {
	var payload strings.Builder
	if err := stdjson.NewEncoder(&payload).Encode(observation); err != nil {
		return fmt.Errorf("encoding an observation: %w", err)
	}
	body := "Observation of " + observation.Origin.Receiver + " for the lifecycle processor"
	b.add(observationName, now, nil, plog.SeverityNumberDebug, body).PutStr(attrObservation, payload.String())
	return nil
}

// IsObservation reports whether the record is a receiver's snapshot or marker.
func IsObservation(log plog.LogRecord) bool { return Name(log.EventName()) == observationName }

// ReadObservation reads a record for which IsObservation holds.
func ReadObservation(log plog.LogRecord) (Observation, error) {
	var observation Observation
	payload, found := newFields(log.Attributes()).get(attrObservation, pcommon.ValueTypeStr)
	if !found {
		return observation, errors.New("attribute " + attrObservation + " is missing")
	}
	if err := json.UnmarshalRead(strings.NewReader(payload.Str()), &observation); err != nil {
		return Observation{}, fmt.Errorf("attribute %s: %w", attrObservation, err)
	}
	return observation, nil
}
