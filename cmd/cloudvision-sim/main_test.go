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
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/exporter/exportertest"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
)

func TestThePrintedConfigWorks(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	reader, writer := io.Pipe()
	go func() {
		writer.CloseWithError(run(ctx, settings{listen: cvsim.Loopback, host: "localhost", refuseReads: true}, writer))
	}()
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
	set := exportertest.NewNopSettings(factory.Type())
	exporter, err := factory.CreateLogs(ctx, set, parsed.Config)
	require.NoError(t, err)
	host := testhost.New()
	require.NoError(t, exporter.Start(ctx, host))
	batch := record.NewBatch("test")
	batch.AddEvent(record.Event{Name: record.NodeRemoved, Time: time.Now(), Node: &record.Node{Name: "gpu-1"}})
	require.NoError(t, exporter.ConsumeLogs(ctx, batch.Logs()))

	assert.Contains(t, readUntil("\n"), `404 DELETE NodeConfig "gpu-1"`)
	// The simulator does not answer until its line has been read.
	checked := make(chan []fabricapi.Check)
	go func() { checked <- testhost.Check(t, host, set.ID) }()
	assert.Contains(t, readUntil("\n"), "501 GET JobConfig")
	<-checked
	require.NoError(t, exporter.Shutdown(ctx))
	stop()
	summary, err := io.ReadAll(output)
	require.NoError(t, err)
	assert.Contains(t, string(summary), "violations: 0")
}
