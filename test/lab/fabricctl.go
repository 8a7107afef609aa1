package lab

import (
	"context"
	"os/exec"
)

// Fabricctl runs the built fabricctl against the collector, in UTC, and gives all that it printed.
func (c *Collector) Fabricctl(ctx context.Context, args ...string) (string, error) {
	output, err := c.FabricctlCommand(ctx, args...).CombinedOutput()
	return string(output), err
}

// FabricctlCommand is the command that Fabricctl runs.
func (c *Collector) FabricctlCommand(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.checkout.Path("bin/fabricctl"), append([]string{"--server", c.APIURL()}, args...)...)
	cmd.Env = []string{"TZ=UTC"}
	return cmd
}
