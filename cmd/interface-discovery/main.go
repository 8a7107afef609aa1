// Command interface-discovery publishes a Kubernetes node's physical NICs, with their switch ports, as a NodeInterfaceState object,
// and their health as a NodePortHealth object. On a node without Kubernetes, it sends both to a collector.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/cmd/interface-discovery/internal/host"
	"github.com/fabricjobs/otelcol-cloudvision/cmd/interface-discovery/internal/lldp"
	"github.com/fabricjobs/otelcol-cloudvision/cmd/interface-discovery/internal/otlp"
	"github.com/fabricjobs/otelcol-cloudvision/cmd/interface-discovery/internal/publish"
)

const program = "interface-discovery"

// version is set with -ldflags "-X main.version=...".
var version = "dev"

type options struct {
	node, namespace, kubeconfig, sysfsRoot, countersFile string
	interval, lldpWait                                   time.Duration
	print, version, portHealth                           bool
	collector                                            otlp.Settings
	stateDir                                             string
}

func main() {
	// Go leaves out a panic's stack trace in a program that has a file capability.
	debug.SetTraceback("single")
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, slog.New(slog.NewTextHandler(os.Stderr, nil)))
	stop()
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", program, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer, logger *slog.Logger) error {
	options, err := parseOptions(args, out)
	switch {
	case errors.Is(err, flag.ErrHelp):
		return nil
	case err != nil:
		return err
	case options.version:
		_, err := fmt.Fprintln(out, program, "version", version)
		return err
	}

	health, err := newMonitor(options)
	if err != nil {
		return err
	}
	scanner := host.NewScanner(options.sysfsRoot, logger)
	inventory, err := scanner.Scan()
	if err != nil {
		return fmt.Errorf("--sysfs-root: %w", err)
	}
	hardware := lldp.NewListener(scanner, logger)
	defer hardware.Close()
	if options.lldpWait > 0 {
		if inventory, err = hardware.Survey(ctx, options.lldpWait); err != nil {
			return fmt.Errorf("--sysfs-root: %w", err)
		}
	}
	if options.print {
		return printInventory(out, inventory, options.lldpWait > 0)
	}

	to, err := openDestination(options, logger)
	if err != nil {
		return err
	}
	defer to.close()
	to.logger.Info("Starting", "version", version)
	var monitoring sync.WaitGroup
	defer monitoring.Wait()
	if options.portHealth {
		monitoring.Go(func() { health.Run(ctx, portsOf(scanner), to.health, to.logger) })
	}
	publish.Run(ctx, hardware, to.inventory, options.interval, to.logger)
	return nil
}

func parseOptions(args []string, help io.Writer) (options, error) {
	var o options
	flags := flag.NewFlagSet(program, flag.ContinueOnError)
	flags.StringVar(&o.node, "node-name", os.Getenv("NODE_NAME"), "the name of this machine's Node, or its NodeName in Slurm (default $NODE_NAME, else with --endpoint the short host name)")
	flags.StringVar(&o.namespace, "namespace", os.Getenv("POD_NAMESPACE"), "where to write the object (default $POD_NAMESPACE, else the pod's or the kubeconfig's namespace)")
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "a kubeconfig file (default $KUBECONFIG, else ~/.kube/config, else the pod's service account)")
	flags.StringVar(&o.collector.Endpoint, "endpoint", "", "send to the collector at this URL, such as https://collector.example.com:8902, and use no Kubernetes")
	flags.StringVar(&o.collector.TokenFile, "token-file", "", "with --endpoint, a file with the bearer token; it is read for each request")
	flags.StringVar(&o.collector.CAFile, "ca-file", "", "with --endpoint, a PEM file with the authority of the collector's certificate (default the system's authorities)")
	flags.StringVar(&o.stateDir, "state-dir", "", "with --endpoint, a folder that keeps the newest report over a restart")
	flags.StringVar(&o.sysfsRoot, "sysfs-root", "/sys", "where sysfs is mounted")
	flags.DurationVar(&o.interval, "interval", time.Minute, "the longest time between two scans")
	flags.BoolVar(&o.portHealth, "port-health", true, "watch each port's link and counters, and report what goes wrong")
	flags.StringVar(&o.countersFile, "counters-file", "", "a YAML file with counters and thresholds that add to the built-in ones, or replace them")
	flags.BoolVar(&o.print, "print", false, "show the inventory as a table and exit; needs no cluster")
	flags.DurationVar(&o.lldpWait, "lldp-wait", 0, "with --print, listen to LLDP for this long, such as 35s, and show each NIC's switch and port")
	flags.BoolVar(&o.version, "version", false, "show the version and exit")
	flags.SetOutput(io.Discard)

	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		flags.SetOutput(help)
		flags.Usage()
		return o, err
	case err != nil:
		return o, fmt.Errorf("%w; see --help", err)
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q; see --help", flags.Arg(0))
	case o.interval < time.Second:
		return o, fmt.Errorf("--interval: must be at least 1s, not %s", o.interval)
	case o.lldpWait < 0:
		return o, fmt.Errorf("--lldp-wait: must not be negative, as %s is", o.lldpWait)
	case o.lldpWait > 0 && !o.print:
		return o, errors.New("--lldp-wait: needs --print; without that the agent listens for as long as it runs")
	case o.collector.Endpoint == "" && o.collector.TokenFile+o.collector.CAFile+o.stateDir != "":
		return o, errors.New("--token-file, --ca-file and --state-dir need --endpoint")
	case o.collector.Endpoint != "" && o.kubeconfig != "":
		return o, errors.New("--endpoint: cannot be used with --kubeconfig, as the agent writes to one place")
	}
	return o, nil
}
