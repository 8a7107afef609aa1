package lab_test

import (
	"context"
	"net"
	"os/exec"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

func TestAReservedPortIsFreeWhileOtherTestsStartPrograms(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	var starting sync.WaitGroup
	defer starting.Wait()
	defer stop()
	for range 4 {
		starting.Go(func() {
			for ctx.Err() == nil {
				_ = exec.CommandContext(ctx, "true").Run()
			}
		})
	}
	for range 500 {
		port, err := lab.ReservePort(ctx)
		require.NoError(t, err)
		defer port.Release()
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", port.Address())
		require.NoError(t, err)
		require.NoError(t, listener.Close())
	}
}
