package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/cmd/interface-discovery/internal/host"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth/monitor"
)

func newMonitor(o options) (*monitor.Monitor, error) {
	var overrides []byte
	var err error
	if o.countersFile != "" {
		if overrides, err = os.ReadFile(o.countersFile); err != nil {
			return nil, fmt.Errorf("--counters-file: %w", err)
		}
	}
	table, err := monitor.Counters(overrides)
	if err != nil {
		return nil, fmt.Errorf("--counters-file: %s: %w", o.countersFile, err)
	}
	bootID, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // Without it, the time of a restart counts as not measured.
	return monitor.New(monitor.Hardware{Sysfs: os.DirFS(o.sysfsRoot), Ethtool: host.StatisticsFor(o.sysfsRoot)}, table, strings.TrimSpace(string(bootID))), nil
}

// portsOf gives those of the scanner's last scan.
func portsOf(scanner *host.Scanner) func() []monitor.Port {
	return func() (ports []monitor.Port) {
		for _, port := range scanner.PhysicalPorts() {
			ports = append(ports, monitor.Port{
				Name: port.Name, Driver: port.Driver, Device: port.Device, TakenVFs: port.TakenVFs, InfiniBand: port.InfiniBand, RDMAPort: port.RDMAPort,
			})
		}
		return ports
	}
}
