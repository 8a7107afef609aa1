package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth/monitor"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/simnic"
)

// WatchPorts runs the agent's monitor on played NICs until ctx ends, and gives its reports to write.
func WatchPorts(ctx context.Context, node *simnic.Node, write func(context.Context, *porthealth.Report) error) error {
	table, err := monitor.Counters(nil)
	if err == nil {
		monitor.New(node.Hardware(), table, rand.Text()).Run(ctx, node.Ports, writeOnly(write), slog.Default())
	}
	return err
}

type writeOnly func(context.Context, *porthealth.Report) error

func (writeOnly) Read(context.Context) (*porthealth.Report, error) { return nil, errors.ErrUnsupported }

func (w writeOnly) Write(ctx context.Context, report *porthealth.Report) error { return w(ctx, report) }
