package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/fabricjobs/otelcol-cloudvision/cmd/interface-discovery/internal/host"
	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
)

func printInventory(out io.Writer, inventory host.Inventory) error {
	rows := []string{row("NAME", "VF OF", "MAC", "PCI", "RDMA", "IPS")}
	for _, pf := range inventory.Interfaces {
		rows = append(rows, nicRow(pf.NIC, ""))
		for _, vf := range pf.VFs {
			rows = append(rows, nicRow(vf, pf.Name))
		}
	}
	if len(inventory.Omissions) > 0 {
		rows = append(rows, "\n", row("LEFT OUT", "REASON"))
		for _, omission := range inventory.Omissions {
			rows = append(rows, row(omission.Device, omission.Reason))
		}
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, strings.Join(rows, "")); err != nil {
		return err
	}
	return table.Flush()
}

func nicRow(nic interfacestate.NIC, parent string) string {
	return row(nic.Name, parent, nic.MAC, nic.PCIAddress, nic.RDMADevice, cmp.Or(strings.Join(nic.IPs, ","), nic.IP))
}

func row(cells ...string) string {
	for i, cell := range cells {
		cells[i] = cmp.Or(cell, "-")
	}
	return fmt.Sprintln(strings.Join(cells, "\t"))
}
