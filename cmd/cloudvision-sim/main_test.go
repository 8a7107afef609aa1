package main

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/exporter/exportertest"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
)

func TestThePrintedConfigWorks(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(run(ctx, settings{listen: cvsim.Loopback, host: "localhost"}, writer)) }()
	output := bufio.NewReader(reader)
	readUntil := func(end string) (text string) {
		for !strings.Contains(text, end) {
			line, err := output.ReadString('\n')
			require.NoError(t, err)
			text += line
		}
		return text
	}
	readUntil("exporters:")
	snippet, err := confmap.NewRetrievedFromYAML([]byte(readUntil("ca_file")))
	require.NoError(t, err)
	readUntil("Ctrl-C")
	conf, err := snippet.AsConf()
	require.NoError(t, err)

	factory := cloudvisionexporter.NewFactory()
	parsed := struct {
		Config component.Config `mapstructure:"cloudvision"`
	}{factory.CreateDefaultConfig()}
	require.NoError(t, conf.Unmarshal(&parsed))
	exporter, err := factory.CreateLogs(ctx, exportertest.NewNopSettings(factory.Type()), parsed.Config)
	require.NoError(t, err)
	require.NoError(t, exporter.Start(ctx, componenttest.NewNopHost()))
	batch := record.NewBatch("test")
	batch.AddEvent(record.Event{Name: record.NodeRemoved, Time: time.Now(), Node: &record.Node{Name: "gpu-1"}})
	require.NoError(t, exporter.ConsumeLogs(ctx, batch.Logs()))

	assert.Contains(t, readUntil("\n"), `404 DELETE NodeConfig "gpu-1"`)
	require.NoError(t, exporter.Shutdown(ctx))
	stop()
	summary, err := io.ReadAll(output)
	require.NoError(t, err)
	assert.Contains(t, string(summary), "violations: 0")
}
