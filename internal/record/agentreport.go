package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
)

const agentReportName Name = "fabric.agent.report"

const (
	attrAgentReport = "fabric.agent.report"
	attrHostName    = "host.name"

	// maxNodeName is the length of the longest host name.
	maxNodeName = 253
)

// What an agent that sends its reports promises, and the node_state receiver relies on.
const (
	// AgentHeartbeat is the longest time between two attempts to send a report.
	AgentHeartbeat = time.Minute
	// AgentPath and AgentContentType are those of OTLP/HTTP for logs.
	AgentPath        = "/v1/logs"
	AgentContentType = "application/x-protobuf"
)

// AgentReport is all that the agent of a node without Kubernetes knows. Like an Observation, it is no part of the public
// record format, and travels as one JSON attribute. The agent and the receiver also store it as JSON.
type AgentReport struct {
	Node       string                     `json:"node"`
	Interfaces []interfacestate.Interface `json:"interfaces,omitempty"`
	// Health is nil if the agent does not watch its ports.
	Health *porthealth.Report `json:"health,omitempty"`
	// ClockBehind is set on arrival. It goes by the time of the request, as the report itself may have waited out an outage.
	ClockBehind bool `json:"clock_behind,omitempty"`
}

// CheckNodeName takes any name that Slurm can give one node.
func CheckNodeName(name string) error {
	unfit := func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(" ,/[]", r) }
	if name == "" || len(name) > maxNodeName || !utf8.ValidString(name) || strings.ContainsFunc(name, unfit) {
		return fmt.Errorf("%.80q is not the name of one node", name)
	}
	return nil
}

// MarshalAgentReport gives the body of an OTLP request, with the given instrumentation scope.
func MarshalAgentReport(report *AgentReport, scope string, now time.Time) ([]byte, error) {
	payload, err := json.Marshal(report)
	if err != nil {
		return nil, fmt.Errorf("encoding the report: %w", err)
	}
	batch := NewBatch(scope)
	attrs := batch.add(agentReportName, now, nil, plog.SeverityNumberDebug, "Report of "+report.Node+" for the node_state receiver")
	attrs.PutStr(attrHostName, report.Node)
	attrs.PutStr(attrAgentReport, string(payload))
	return new(plog.ProtoMarshaler).MarshalLogs(batch.Logs())
}

// UnmarshalAgentReport reads the body of an OTLP request that has one report and nothing else.
func UnmarshalAgentReport(body []byte, arrived time.Time) (*AgentReport, error) {
	logs, err := new(plog.ProtoUnmarshaler).UnmarshalLogs(body)
	if err != nil {
		return nil, fmt.Errorf("the request is not OTLP logs in protobuf: %w", err)
	}
	for _, resource := range logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			if records := scope.LogRecords(); logs.LogRecordCount() == 1 && records.Len() == 1 && Name(records.At(0).EventName()) == agentReportName {
				return readAgentReport(records.At(0), arrived)
			}
		}
	}
	return nil, errors.New("the request must have one record, named " + string(agentReportName) + "; only interface-discovery sends to this endpoint")
}

func readAgentReport(log plog.LogRecord, arrived time.Time) (*AgentReport, error) {
	attrs := newFields(log.Attributes())
	node := attrs.text(attrHostName)
	if err := CheckNodeName(node); err != nil {
		return nil, fmt.Errorf("attribute %s: %w", attrHostName, err)
	}
	report := &AgentReport{}
	if err := json.Unmarshal([]byte(attrs.text(attrAgentReport)), report); err != nil {
		return nil, fmt.Errorf("node %s: attribute %s: %s", node, attrAgentReport, Truncate(err.Error()))
	}
	report.Node, report.ClockBehind = node, arrived.Sub(log.Timestamp().AsTime()) > porthealth.MostBehind
	return report, nil
}
