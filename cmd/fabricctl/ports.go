package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

func (c *cli) portsCommand() *cobra.Command {
	var planPath string
	q := newQuestion(&cobra.Command{
		Use:     "ports [THING...]",
		Short:   "List physical ports with their cables and holders, and check the cabling",
		Example: "  fabricctl ports leaf-7 gpu-3\n  fabricctl ports --problems --plan cabling.csv\n  fabricctl ports --problems --since 7d",
	})
	q.RunE = func(command *cobra.Command, args []string) (err error) {
		if q.query.Things = args; q.exitCode && !q.query.Problems {
			return errors.New("--exit-code needs --problems")
		}
		if command.Flags().Changed("plan") {
			if q.query.Plan, err = readPlan(planPath, command.InOrStdin()); err != nil {
				return err
			}
		}
		list, err := askHistory(c, q, fabricapi.History.Ports, printing[fabricapi.PortList]{q.printPorts, q.portRows})
		if err == nil {
			judged := list.Moment
			judged.Known = judged.Known && list.Uncabled+list.Unmeasured == 0
			c.status = q.status(list.WithProblems+len(list.PlanErrors), judged)
		}
		return err
	}
	q.Flags().BoolVar(&q.query.Problems, "problems", false, "list only the ports that have a problem, such as a wrong cable or a fault, and the plan's rows that cannot be used")
	q.Flags().StringVar(&q.since, "since", "", "count the faults from this moment until --at, and with --problems list the most first")
	q.Flags().StringVar(&planPath, "plan", "", "compare with this CSV file of node, nic, switch and port, or with standard input for -")
	q.Flags().StringVar(&q.query.Cluster, "cluster", "", "list only the ports in this cluster")
	q.Flags().IntVar(&q.query.Limit, "limit", 0, fmt.Sprintf("the most ports to list, up to %d", fabricapi.MaxPortRows))
	q.Flags().IntVar(&q.query.Offsets.Main, "offset", 0, "how many ports to skip")
	q.addExitCode("--problems finds any")
	return q.Command
}

func readPlan(path string, stdin io.Reader) (*fabricapi.PlanFile, error) {
	if path == "-" {
		return fabricapi.ReadPlanFile("standard input", stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--plan: %w", err)
	}
	defer file.Close()
	return fabricapi.ReadPlanFile(filepath.Base(path), file)
}

func (q *question) printPorts(p *printer, list *fabricapi.PortList) {
	q.heading(p, "Ports", list.Moment)
	var rows [][]string
	for _, port := range list.Ports {
		heard := fabricapi.SwitchPortName(port.Heard())
		rows = append(rows, []string{
			fabricapi.InCluster(port.Node, port.Cluster), port.NIC, port.RDMADevice, port.GUID, port.LinkText(), cmp.Or(heard, flag(port.LLDP != "", "("+port.LLDP+")")),
			fabricapi.SwitchPortName(port.PlannedSwitch, port.PlannedSwitchPort), problemsOf(port), holdersOf(port),
			flag(port.Faults > 0, strconv.Itoa(port.Faults)), lastFault(port, p.time),
		})
	}
	if rows != nil {
		p.row()
		p.table(append(header("NODE NIC RDMA GUID LINK HEARD PLANNED PROBLEM HOLDER FAULTS"), "LAST FAULT"), rows, "GUID", "FAULTS", "LAST FAULT")
	}
	if list.HasChipNumbers() {
		p.row(fabricapi.ChipNumberNote)
	}
	if rows = nil; list.PlanErrors != nil {
		for _, e := range list.PlanErrors {
			rows = append(rows, []string{e.Where(), e.Node, e.NIC, fabricapi.SwitchPortName(e.Switch, e.SwitchPort), string(e.Problem) + ": " + e.Reason})
		}
		p.row()
		p.line("These rows of the plan cannot be used:")
		p.table(header("WHERE NODE NIC PLANNED PROBLEM"), rows)
	}
	p.row()
	p.line("Ports with a problem: %d of %d.%s", list.WithProblems, list.Checked, flag(list.PlanErrors != nil, fmt.Sprintf(" Rows that cannot be used: %d.", len(list.PlanErrors))))
	q.portsLeftOut(p, list)
}

func (q *question) portsLeftOut(p *printer, list *fabricapi.PortList) {
	if list.Uncabled > 0 {
		p.line("Not judged: %s whose switch port is neither heard nor planned.", fabricapi.Count(list.Uncabled, "fabric port"))
	}
	if list.Unmeasured > 0 {
		p.line("Not measured for all of that time: %s.", fabricapi.Count(list.Unmeasured, "fabric port"))
	}
	if list.Unplanned > 0 {
		p.line("Not in the plan: %s.", fabricapi.Count(list.Unplanned, "fabric port"))
	}
	p.leftOut("port", "--offset", q.query.Offsets.Main, len(list.Ports), list.Omitted)
}

func lastFault(port fabricapi.HeldPort, clock fabricapi.Clock) string {
	if port.Episodes == nil {
		return ""
	}
	return port.Episodes[0].Text(clock)
}

func problemsOf(port fabricapi.HeldPort) string {
	var problems []string
	for _, problem := range port.Problems {
		problems = append(problems, string(problem))
	}
	return strings.Join(problems, ",")
}

func holdersOf(port fabricapi.HeldPort) string {
	var names []string
	for _, holder := range port.Holders {
		names = append(names, fabricapi.WithAlias(fabricapi.FullName(holder.Namespace, holder.Name), holder.Alias)+flag(holder.Inferred, " (inferred)"))
	}
	return strings.Join(names, ", ")
}

// portRows has what was heard under the names of a plan's columns, so that today's cabling can be saved as a plan.
func (q *question) portRows(notes *printer, list *fabricapi.PortList) [][]string {
	notes.doubt(list.Moment)
	q.portsLeftOut(notes, list)
	rows := [][]string{header("cluster node nic mac guid link_layer pci_address rdma_device link lldp agent_silent switch port " +
		"planned_switch planned_port problems holders faults last_fault plan_error")}
	for _, port := range list.Ports {
		heardSwitch, heardPort := port.Heard()
		rows = append(rows, []string{
			port.Cluster, port.Node, port.NIC, port.MAC, port.GUID, port.LinkLayer, port.PCIAddress, port.RDMADevice, port.Link, port.LLDP,
			strconv.FormatBool(port.AgentSilent), heardSwitch, heardPort, port.PlannedSwitch, port.PlannedSwitchPort,
			problemsOf(port), holdersOf(port), strconv.Itoa(port.Faults), lastFault(port, notes.exactTime), "",
		})
	}
	for _, e := range list.PlanErrors {
		rows = append(rows, []string{1: e.Node, e.NIC, 13: e.Switch, e.SwitchPort, string(e.Problem), 19: e.Where() + ": " + e.Reason})
	}
	return rows
}
