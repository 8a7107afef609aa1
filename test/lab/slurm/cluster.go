package slurm

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// The cluster's names.
const (
	Name      = "lab"
	Partition = "gpu"
	// User submits the jobs, under Account.
	User    = "user"
	Account = "research"
	// Reader is the ordinary user whom the tokens are for.
	Reader = "monitor"
)

const (
	configFile = "/etc/slurm/slurm.conf"
	restSocket = "/run/slurmrestd/socket"
)

//go:embed slurm.conf epilog.sh job.sh
var etcSlurm embed.FS

// Nodes gives the names of the nodes. Each has 2 CPUs.
func Nodes() []string { return []string{"gpu008", "gpu009", "gpu010", "gpu011"} }

// Cluster is a running Slurm.
type Cluster struct {
	host
	// ports has one for slurmctld, for slurmrestd and for each node, by those names.
	ports map[string]lab.Port
	// daemons has each one's newest process, by the name of its log.
	daemons map[string]*lab.Process
}

// Start makes a cluster, and waits until all its nodes are idle. The settings are further lines of slurm.conf,
// such as "PrivateData=jobs" or "MinJobAge=10". Call Close afterwards.
func Start(ctx context.Context, settings ...string) (*Cluster, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("a Slurm cluster needs root")
	}
	dir, err := os.MkdirTemp("", "lab-slurm-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{host: host{dir: dir}, ports: map[string]lab.Port{}, daemons: map[string]*lab.Process{}}
	if err := c.startAll(ctx, settings); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) startAll(ctx context.Context, settings []string) (err error) {
	for _, name := range append(Nodes(), "slurmctld", "slurmrestd") {
		if c.ports[name], err = lab.ReservePort(ctx); err != nil {
			return err
		}
	}
	if err := errors.Join(os.CopyFS(c.path("/etc/slurm"), etcSlurm), c.writeConfig(settings)); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{c.boot, c.startMunge, c.StartController, c.startNodes, c.startREST} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) writeConfig(settings []string) error {
	config, err := etcSlurm.ReadFile("slurm.conf")
	if err != nil {
		return err
	}
	config = fmt.Appendf(config, "SlurmctldPort=%d\n", c.ports["slurmctld"].Number)
	for _, node := range Nodes() {
		config = fmt.Appendf(config, "NodeName=%s NodeHostname=head CPUs=2 Port=%d\n", node, c.ports[node].Number)
	}
	return os.WriteFile(c.path(configFile), fmt.Appendln(config, strings.Join(settings, "\n")), 0o644)
}

// startDaemon runs a command, and waits until it passes the check.
func (c *Cluster) startDaemon(ctx context.Context, name, user string, ready func(context.Context) error, command ...string) (err error) {
	if c.daemons[name], err = c.start(name, user, command...); err != nil {
		return err
	}
	return c.daemons[name].WaitReady(ctx, ready)
}

func (c *Cluster) listens(name string) func(context.Context) error {
	return func(ctx context.Context) error {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", c.ports[name].Address())
		if err != nil {
			return err
		}
		return connection.Close()
	}
}

func (c *Cluster) startMunge(ctx context.Context) error {
	return c.startDaemon(ctx, "munged", "root", c.has("/run/munge/munged.pid"),
		"munged", "--foreground", "--key-file=/etc/slurm/munge.key", "--seed-file=/run/munge/seed")
}

// StartController runs slurmctld again after StopController.
func (c *Cluster) StartController(ctx context.Context) error {
	return c.startDaemon(ctx, "slurmctld", "slurm", c.listens("slurmctld"), "slurmctld", "-D")
}

// StopController ends slurmctld, which saves its state. Jobs go on running.
func (c *Cluster) StopController(ctx context.Context) error {
	if _, err := c.run(ctx, "root", "scontrol", "shutdown", "slurmctld"); err != nil {
		return err
	}
	return lab.WaitFor(ctx, func(context.Context) error { return c.gone("slurmctld") })
}

func (c *Cluster) gone(name string) error {
	if c.daemons[name].Running() {
		return errors.New(name + " is still running")
	}
	return nil
}

func (c *Cluster) startNodes(ctx context.Context) error {
	for _, node := range Nodes() {
		if err := c.startDaemon(ctx, node, "root", c.listens(node), "slurmd", "-D", "-N", node); err != nil {
			return err
		}
	}
	return c.daemons["slurmctld"].WaitReady(ctx, func(ctx context.Context) error {
		states, err := c.run(ctx, "root", "sinfo", "--noheader", "--format=%T")
		if err == nil && states != "idle" {
			return fmt.Errorf("the nodes are %q", states)
		}
		return err
	})
}

func (c *Cluster) startREST(ctx context.Context) error {
	// With SLURM_JWT set, it hands each client's token on to slurmctld. Its other plugins would want an accounting database.
	return c.startDaemon(ctx, "slurmrestd", "slurmrestd", c.listens("slurmrestd"),
		"SLURM_JWT=daemon", "slurmrestd", "-a", "rest_auth/jwt", "-s", "v0.0.36,v0.0.37,v0.0.38", "unix:"+restSocket, c.ports["slurmrestd"].Address())
}

// Reconfigure replaces the settings that Start was given.
func (c *Cluster) Reconfigure(ctx context.Context, settings ...string) error {
	if err := c.writeConfig(settings); err != nil {
		return err
	}
	_, err := c.run(ctx, "root", "scontrol", "reconfigure")
	return err
}

// URL leads to slurmrestd.
func (c *Cluster) URL() string { return "http://" + c.ports["slurmrestd"].Address() }

// Socket is the path of slurmrestd's Unix socket.
func (c *Cluster) Socket() string { return c.path(restSocket) }

// Token issues a token for Reader. Its lifespan counts in whole seconds.
func (c *Cluster) Token(ctx context.Context, lifespan time.Duration) (string, error) {
	output, err := c.run(ctx, "root", "scontrol", "token", "username="+Reader, fmt.Sprintf("lifespan=%.0f", lifespan.Seconds()))
	return strings.TrimPrefix(output, "SLURM_JWT="), err
}

// Log gives what slurmctld has said.
func (c *Cluster) Log() string { return c.daemons["slurmctld"].Log() }

// Close ends every daemon and job, and removes the files.
func (c *Cluster) Close() {
	c.unshare.Kill()
	for name := range c.daemons {
		_ = lab.WaitFor(context.Background(), func(context.Context) error { return c.gone(name) })
	}
	for _, port := range c.ports {
		port.Release()
	}
	_ = os.RemoveAll(c.dir)
}
