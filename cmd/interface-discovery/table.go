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

func printInventory(out io.Writer, inventory host.Inventory, withSwitches bool) error {
	var rows, unknown []string
	add := func(cells []string, switchName, port string) {
		if withSwitches {
			cells = append(cells, switchName, port)
		}
		rows = append(rows, row(cells...))
	}
	add([]string{"NAME", "VF OF", "MAC OR GUID", "PCI", "RDMA", "IPS"}, "SWITCH", "PORT")
	for _, pf := range inventory.Interfaces {
		switchName, port := switchPortOf(pf.Name, inventory.Interfaces)
		add(nicCells(pf.NIC, ""), switchName, port)
		for _, vf := range pf.VFs {
			add(nicCells(vf, pf.Name), switchName, port)
		}
		if pf.LLDP != nil && pf.LLDP.State != interfacestate.Heard {
			unknown = append(unknown, row(pf.Name, string(pf.LLDP.State), pf.LLDP.Detail()))
		}
	}
	if len(unknown) > 0 {
		rows = append(append(rows, "\n", row("NAME", "LLDP", "DETAIL")), unknown...)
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

// switchPortOf gives a bond its members' switches and ports, with commas between them.
func switchPortOf(name string, interfaces []interfacestate.Interface) (switchName, port string) {
	var switches, ports []string
	for _, pf := range interfaces {
		if (pf.Name == name || pf.Bond == name) && pf.LLDP != nil && pf.LLDP.Switch != "" {
			switches, ports = append(switches, pf.LLDP.Switch), append(ports, pf.LLDP.Port)
		}
	}
	return strings.Join(switches, ","), strings.Join(ports, ",")
}

func nicCells(nic interfacestate.NIC, parent string) []string {
	return []string{nic.Name, parent, nic.MAC + nic.PortGUID, nic.PCIAddress, nic.RDMADevice, cmp.Or(strings.Join(nic.IPs, ","), nic.IP)}
}

func row(cells ...string) string {
	for i, cell := range cells {
		cells[i] = cmp.Or(cell, "-")
	}
	return fmt.Sprintln(strings.Join(cells, "\t"))
}
