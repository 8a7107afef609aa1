package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/confmaptest"
	"sigs.k8s.io/yaml"
)

// The collector's files in a checkout.
const (
	CollectorBinary = "bin/otelcol-cloudvision"
	CollectorConfig = "otelcol-config.yaml"
)

// CollectorOptions says how to run a collector.
type CollectorOptions struct {
	// Binary and Config are paths. They default to the checkout's CollectorBinary and CollectorConfig.
	Binary, Config string
	// Overrides are YAML, merged in order over everything else. A key may be a whole path, as in
	// "processors::lifecycle::max_wait: 5s". A list replaces the one before it.
	Overrides []string
	// Env holds further variables, as NAME=value.
	Env []string
	// Flags holds further arguments, such as --feature-gates.
	Flags []string
	// Cgroup, if set, is where the collector runs.
	Cgroup Cgroup

	Kubeconfig string
	// NoKubernetes is for a configuration that must do without a kubeconfig.
	NoKubernetes bool
	// Namespaces are those that the receivers watch. Empty means all.
	Namespaces []string
	// These lead to the simulator.
	Endpoint, CAFile, Token, Location string
	// NoEvents leaves out the file exporter that Events reads.
	NoEvents bool
}

// Collector is the built collector, with storage that outlasts its process.
type Collector struct {
	// Process is the newest process, or nil before Start. Its Terminate and Kill stop the collector.
	*Process
	// Options may be changed between starts.
	Options CollectorOptions

	checkout                         Checkout
	dir                              string
	healthPort, metricsPort, apiPort Port
	starts                           int
}

// NewCollector prepares a collector. Call Start to run it, and Close afterwards.
func NewCollector(ctx context.Context, options CollectorOptions) (*Collector, error) {
	checkout, err := FindCheckout()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "lab-collector-")
	if err != nil {
		return nil, err
	}
	c := &Collector{Options: options, checkout: checkout, dir: dir}
	if err := reservePorts(ctx, &c.healthPort, &c.metricsPort, &c.apiPort); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Start runs the collector, or runs it again, and waits for its health check. The receivers may
// still be listing then. After a failed start, Log still gives all that the collector said.
func (c *Collector) Start(ctx context.Context) error {
	if err := c.Launch(); err != nil {
		return err
	}
	return c.WaitReady(ctx, answers(c.HealthURL()))
}

// Launch is Start without the wait.
func (c *Collector) Launch() error {
	if c.Running() {
		return errors.New("the collector is already running")
	}
	if c.Options.Kubeconfig == "" && !c.Options.NoKubernetes {
		return errors.New("without Kubeconfig, the collector would reach for the user's own cluster")
	}
	c.starts++
	config, overlay := cmp.Or(c.Options.Config, c.checkout.Path(CollectorConfig)), filepath.Join(c.dir, "lab.yaml")
	if err := c.writeOverlay(config, overlay); err != nil {
		return err
	}
	args := []string{"--config=file:" + config, "--config=file:" + overlay}
	for _, override := range c.Options.Overrides {
		args = append(args, "--config=yaml:"+override)
	}
	args = append(args, c.Options.Flags...)
	env := append([]string{
		"KUBECONFIG=" + cmp.Or(c.Options.Kubeconfig, os.DevNull),
		"CV_ENDPOINT=" + c.Options.Endpoint,
		"CV_TOKEN=" + c.Options.Token,
		"CV_LOCATION=" + c.Options.Location,
		"STORAGE_DIR=" + c.StorageDir(),
		"LISTEN_HOST=" + loopback,
	}, c.Options.Env...)
	command := append([]string{cmp.Or(c.Options.Binary, c.checkout.Path(CollectorBinary))}, args...)
	if c.Options.Cgroup != nil {
		command = c.Options.Cgroup.Command(command...)
	}
	process, err := StartProcess(filepath.Join(c.dir, "collector.log"), env, command[0], command[1:]...)
	if err != nil {
		return err
	}
	c.Process = process
	return nil
}

// Terminate is Process.Terminate. The Collector passes its health check a moment before it
// handles signals, so dying of the signal is no error.
func (c *Collector) Terminate() error {
	err := c.Process.Terminate()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Sys().(syscall.WaitStatus).Signal() == syscall.SIGTERM {
		return nil
	}
	return err
}

// Close kills the collector and removes its files.
func (c *Collector) Close() {
	c.Kill()
	c.healthPort.Release()
	c.metricsPort.Release()
	c.apiPort.Release()
	_ = os.RemoveAll(c.dir)
}

// StorageDir is the file_storage extension's folder.
func (c *Collector) StorageDir() string { return filepath.Join(c.dir, "storage") }

// HealthURL is what probes ask.
func (c *Collector) HealthURL() string { return "http://" + c.healthPort.Address() + "/" }

// MetricsURL is where the collector serves its own metrics.
func (c *Collector) MetricsURL() string { return "http://" + c.metricsPort.Address() + "/metrics" }

// APIURL is where fabric_api answers, if the configuration has it.
func (c *Collector) APIURL() string { return "http://" + c.apiPort.Address() }

// writeOverlay writes the settings that move a configuration into the lab. They touch only
// components that it has, and add to its lists, so that what runs is still that configuration.
func (c *Collector) writeOverlay(config, overlay string) error {
	base, err := confmaptest.LoadConf(config)
	if err != nil {
		return err
	}
	settings := map[string]any{
		"extensions::health_check::endpoint": c.healthPort.Address(),
		"service::extensions":                with(base.Get("service::extensions"), "health_check"),
		"service::telemetry::metrics::readers": []any{map[string]any{"pull": map[string]any{"exporter": map[string]any{"prometheus": map[string]any{
			"host": loopback, "port": c.metricsPort.Number,
			"without_scope_info": true, "without_type_suffix": true, "without_units": true,
		}}}}},
	}
	for _, receiver := range []string{"receivers::k8s_job", "receivers::node_state"} {
		if base.IsSet(receiver) && !c.Options.NoKubernetes {
			settings[receiver+"::auth_type"] = "kubeConfig"
			settings[receiver+"::namespaces"] = append([]string{}, c.Options.Namespaces...)
		}
	}
	if base.IsSet("extensions::fabric_api") {
		settings["extensions::fabric_api::endpoint"] = c.apiPort.Address()
	}
	if base.IsSet("exporters::cloudvision") {
		settings["exporters::cloudvision::tls::ca_file"] = c.Options.CAFile
	}
	if exporters := "service::pipelines::logs::exporters"; base.IsSet(exporters) && !c.Options.NoEvents {
		settings[exporters] = with(base.Get(exporters), "file/lab")
		settings["exporters::file/lab"] = map[string]any{"path": c.eventsPath(c.starts), "flush_interval": pollInterval.String()}
	}
	text, err := yaml.Marshal(confmap.NewFromStringMap(settings).ToStringMap())
	if err != nil {
		return err
	}
	return os.WriteFile(overlay, text, 0o644)
}

// eventsPath gives each start a file of its own, since a crash can leave half a line.
func (c *Collector) eventsPath(start int) string {
	return filepath.Join(c.dir, fmt.Sprintf("events-%d.jsonl", start))
}

func with(list any, item string) []any {
	items, _ := list.([]any)
	if slices.Contains(items, any(item)) {
		return items
	}
	return append(items, item)
}
