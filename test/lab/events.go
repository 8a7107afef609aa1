package lab

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Event is a record that an exporter wrote. Job or Node is set only if it is a change of state.
type Event struct {
	record.Event
	Severity   plog.SeverityNumber
	Body       string
	Attributes map[string]any
}

// Events gives what a file exporter beside cloudvision has written, over all starts.
// That exporter buffers for a moment, so Kill can cost it the last records.
func (c *Collector) Events() ([]Event, error) {
	var all []Event
	for start := 1; start <= c.starts; start++ {
		events, err := ReadEvents(c.eventsPath(start))
		if err != nil {
			return nil, err
		}
		all = append(all, events...)
	}
	return all, nil
}

// ReadEvents reads the whole lines of a file exporter's output. A missing file has none.
// It leaves out holdings, health and coverage, which tests judge by the history's answers.
func ReadEvents(path string) ([]Event, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var events []Event
	for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) {
		logs, err := (&plog.JSONUnmarshaler{}).UnmarshalLogs(line)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		for _, resourceLogs := range logs.ResourceLogs().All() {
			for _, scopeLogs := range resourceLogs.ScopeLogs().All() {
				for _, log := range scopeLogs.LogRecords().All() {
					event, err := readEvent(record.ReadResource(resourceLogs.Resource()), log)
					if err != nil {
						return nil, fmt.Errorf("%s: %q: %w", path, event.Body, err)
					}
					if event.Name != record.JobHoldings && event.Name != record.SourceCoverage && event.Name != record.NodeHealth {
						events = append(events, event)
					}
				}
			}
		}
	}
	return events, nil
}

func readEvent(resource record.Resource, log plog.LogRecord) (event Event, err error) {
	event = Event{
		Event:      record.Event{Name: record.Name(log.EventName()), Time: log.Timestamp().AsTime(), Resource: resource},
		Severity:   log.SeverityNumber(),
		Body:       log.Body().AsString(),
		Attributes: log.Attributes().AsRaw(),
	}
	if record.IsStateChange(log) {
		event.Event, _, err = record.ReadStateChange(resource, log)
	}
	return event, err
}
