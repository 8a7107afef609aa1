package lab

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab/internal/fetch"
)

const (
	// Patience is how long the lab waits for anything. It is generous, for loaded machines.
	Patience = 2 * time.Minute

	pollInterval        = 20 * time.Millisecond
	longestPollInterval = 500 * time.Millisecond
)

// WaitFor calls check until it gives nil. After Patience, it gives up with what check last said.
func WaitFor(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, Patience, errors.New("gave up after "+Patience.String()))
	defer cancel()
	for began := time.Now(); ; {
		err := check(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		// A long wait polls less, or many waiters would keep a loaded API server from catching up.
		case <-time.After(min(max(pollInterval, time.Since(began)/5), longestPollInterval)):
		}
	}
}

// Get gives the body of a URL that answers 200.
func Get(ctx context.Context, url string) ([]byte, error) { return fetch.Get(ctx, url) }

func answers(url string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := Get(ctx, url)
		return err
	}
}
