package computejob

import (
	"context"
	"fmt"
	"strings"

	"go.uber.org/zap"
)

// CallLogger stands in for a Client in a dry run.
type CallLogger struct {
	Base   string
	Logger *zap.Logger
}

// Call logs the request in place of making it.
func (c CallLogger) Call(_ context.Context, r Request) Reply {
	// The key is part of the message because the Collector samples lines whose messages are equal.
	kind := strings.ToLower(strings.TrimSuffix(r.resource, "Config"))
	c.Logger.Info(fmt.Sprintf("Dry run: would %s %s %.300q", r.method, kind, r.id), zap.String("url", c.Base+r.target()), zap.ByteString("body", r.body))
	return Reply{Result: DryRun}
}

// ReadJob finds no job.
func (CallLogger) ReadJob(context.Context, string) (*JobConfig, Reply) {
	return nil, Reply{Result: Delivered}
}
