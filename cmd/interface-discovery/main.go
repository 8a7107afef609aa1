// Command interface-discovery publishes a Kubernetes node's physical NICs, with their switch ports, as a NodeInterfaceState object,
// and their health as a NodePortHealth object.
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

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fabricjobs/otelcol-cloudvision/cmd/interface-discovery/internal/host"
	"github.com/fabricjobs/otelcol-cloudvision/cmd/interface-discovery/internal/lldp"
	"github.com/fabricjobs/otelcol-cloudvision/cmd/interface-discovery/internal/publish"
)

const (
	program        = "interface-discovery"
	requestTimeout = 30 * time.Second
)

// version is set with -ldflags "-X main.version=...".
var version = "dev"

type options struct {
	node, namespace, kubeconfig, sysfsRoot, counters string
	interval, lldpWait                               time.Duration
	print, version, portHealth                       bool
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

	if options.node == "" {
		return errors.New("--node-name or NODE_NAME must be set; --print needs neither")
	}
	if len(validation.IsDNS1123Subdomain(options.node)) > 0 {
		return fmt.Errorf("--node-name: %q is not a Node's name", options.node)
	}
	client, namespace, err := connect(options)
	if err != nil {
		return err
	}
	logger = logger.With("node", options.node, "namespace", namespace)
	logger.Info("Starting", "version", version)
	var monitoring sync.WaitGroup
	defer monitoring.Wait()
	if options.portHealth {
		monitoring.Go(func() {
			health.Run(ctx, portsOf(scanner), publish.NewHealthObject(client, namespace, options.node), logger)
		})
	}
	publish.Run(ctx, hardware, publish.NewObject(client, namespace, options.node, logger), options.interval, logger)
	return nil
}

func parseOptions(args []string, help io.Writer) (options, error) {
	var o options
	flags := flag.NewFlagSet(program, flag.ContinueOnError)
	flags.StringVar(&o.node, "node-name", os.Getenv("NODE_NAME"), "the name of this machine's Node (default $NODE_NAME)")
	flags.StringVar(&o.namespace, "namespace", os.Getenv("POD_NAMESPACE"), "where to write the object (default $POD_NAMESPACE, else the pod's or the kubeconfig's namespace)")
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "a kubeconfig file (default $KUBECONFIG, else ~/.kube/config, else the pod's service account)")
	flags.StringVar(&o.sysfsRoot, "sysfs-root", "/sys", "where sysfs is mounted")
	flags.DurationVar(&o.interval, "interval", time.Minute, "the longest time between two scans")
	flags.BoolVar(&o.portHealth, "port-health", true, "watch each port's link and counters, and report what goes wrong")
	flags.StringVar(&o.counters, "counters", "", "a YAML file with counters and thresholds that add to the built-in ones, or replace them")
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
	}
	return o, nil
}

// connect uses the dynamic client: the typed ones would bring every Kubernetes API type into memory.
func connect(o options) (client dynamic.Interface, namespace string, err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = o.kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil)
	config, err := loader.ClientConfig()
	if err != nil {
		return nil, "", fmt.Errorf("needs a pod's service account or --kubeconfig: %w", err)
	}
	if namespace = o.namespace; namespace == "" {
		if namespace, _, err = loader.Namespace(); err != nil {
			return nil, "", fmt.Errorf("--namespace: %w", err)
		}
	}
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, "", fmt.Errorf("--namespace: %q is not a namespace's name", namespace)
	}
	config.UserAgent, config.Timeout = program+"/"+version, requestTimeout
	// The CRD of cloudvision-job-kubernetes lacks the ips field, which would draw a warning at each write.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	client, err = dynamic.NewForConfig(config)
	return client, namespace, err
}
