package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// gatewayConfig has room for any history, so that its size is measured whole.
const gatewayConfig = `
extensions: {fabric_api: {}}
receivers: {otlp: {protocols: {http: {endpoint: %q}}}}
exporters: {debug: {}, job_history: {directory: "${env:STORAGE_DIR}", max_size_mib: 65536}}
service:
  extensions: [fabric_api]
  pipelines: {logs: {receivers: [otlp], exporters: [%s]}}
`

// gateway is a collector that takes records over OTLP, and needs no cluster.
type gateway struct {
	*lab.Collector
	otlp lab.Port
}

// withGateway runs one that has these exporters, with commas between them.
func (b *bench) withGateway(ctx context.Context, exporters string, overrides []string, use func(gateway) error) (err error) {
	var g gateway
	if g.otlp, err = lab.ReservePort(ctx); err != nil {
		return err
	}
	defer g.otlp.Release()
	config := filepath.Join(b.dir, "gateway.yaml")
	if err := os.WriteFile(config, fmt.Appendf(nil, gatewayConfig, g.otlp.Address(), exporters), 0o600); err != nil {
		return err
	}
	if g.Collector, err = lab.NewCollector(ctx, lab.CollectorOptions{
		Binary: b.collector, Config: config, Overrides: overrides, Kubeconfig: os.DevNull, NoEvents: true, Env: []string{b.goMemLimit()},
	}); err != nil {
		return err
	}
	defer g.Close()
	if err := g.Start(ctx); err != nil {
		return err
	}
	return use(g)
}

func (g gateway) post(ctx context.Context, events []record.Event) error {
	batch := record.NewBatch("bench")
	for _, event := range events {
		batch.AddEvent(event)
	}
	body, err := new(plog.ProtoMarshaler).MarshalLogs(batch.Logs())
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+g.otlp.Address()+"/v1/logs", bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-protobuf")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(response.Body) // The status is enough without it.
		return fmt.Errorf("the gateway answers %s: %q", response.Status, reason)
	}
	return nil
}
