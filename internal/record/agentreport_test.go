package record

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
)

func TestAnAgentReportIsReadBack(t *testing.T) {
	want := &AgentReport{
		Node:       "GPU_008",
		Interfaces: []interfacestate.Interface{{NIC: interfacestate.NIC{Name: "rail0", MAC: "02:00:00:00:00:01"}, Link: "up"}},
		Health:     &porthealth.Report{Time: time.Unix(1e9, 0).UTC(), Stopped: true},
	}
	body, err := MarshalAgentReport(want, "test", time.Now())
	require.NoError(t, err)
	got, err := UnmarshalAgentReport(body, time.Now())
	require.NoError(t, err)
	assert.Equal(t, want, got, "an old report that is sent now shows no clock to be behind")

	got, err = UnmarshalAgentReport(body, time.Now().Add(time.Minute))
	require.NoError(t, err)
	assert.True(t, got.ClockBehind)
}

func TestWhatIsNoAgentReport(t *testing.T) {
	for want, spoil := range map[string]func(records plog.LogRecordSlice){
		"only interface-discovery sends": func(records plog.LogRecordSlice) { records.At(0).SetEventName("other") },
		"must have one record":           func(records plog.LogRecordSlice) { records.AppendEmpty() },
		`host.name: "" is not the name`:  func(records plog.LogRecordSlice) { records.At(0).Attributes().Remove(attrHostName) },
		"node gpu-1: attribute fabric.agent.report": func(records plog.LogRecordSlice) {
			records.At(0).Attributes().PutStr(attrAgentReport, `{"interfaces": 7}`)
		},
	} {
		t.Run(want, func(t *testing.T) {
			body, err := MarshalAgentReport(&AgentReport{Node: "gpu-1"}, "test", time.Now())
			require.NoError(t, err)
			logs, err := new(plog.ProtoUnmarshaler).UnmarshalLogs(body)
			require.NoError(t, err)
			spoil(logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords())
			body, err = new(plog.ProtoMarshaler).MarshalLogs(logs)
			require.NoError(t, err)
			_, err = UnmarshalAgentReport(body, time.Now())
			assert.ErrorContains(t, err, want)
		})
	}
}

func TestNodeNames(t *testing.T) {
	for _, name := range []string{"gpu008", "GPU_8", "gpu-1.example.com", "7"} {
		assert.NoError(t, CheckNodeName(name))
	}
	for _, name := range []string{"", "gpu[1-2]", "a,b", "a b", "a/b", "a\nb", "\xff", strings.Repeat("a", 254)} {
		assert.Error(t, CheckNodeName(name), "%q", name)
	}
}
