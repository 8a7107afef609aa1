package main

import (
	"encoding/csv"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
)

// formula is where a spreadsheet would begin one: at the start of a cell or, if it splits the line at semicolons, after one of those.
var formula = regexp.MustCompile(`(^|;)([ "]*[=+\-@])`)

// writeCSV puts an apostrophe before whatever a spreadsheet would run, as names and labels come from tenants.
func writeCSV(w io.Writer, rows [][]string) error {
	for _, row := range rows {
		for i, cell := range row {
			row[i] = formula.ReplaceAllString(printable(cell), "$1'$2")
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func header(columns string) []string { return strings.Fields(columns) }

// exactTime is for CSV, which has no first line to name the zone.
func (p *printer) exactTime(at time.Time) string {
	return flag(!at.IsZero(), at.In(p.zone).Format(time.RFC3339Nano))
}

// withRunHeader takes rows that runFields has made.
func withRunHeader(more string, rows [][]string) [][]string {
	return slices.Insert(rows, 0, header("cluster namespace job id aliases kind queue user account labels state reason start end nodes nics "+more))
}

func (p *printer) runFields(run fabricapi.Run, more ...string) []string {
	return append([]string{
		run.Cluster, run.Namespace, run.Name, run.ID, strings.Join(run.Aliases, " "), run.Kind, run.Queue, run.User, run.Account, labelsOf(run),
		run.State, run.Reason, p.exactTime(run.Start), p.exactTime(run.End), strconv.Itoa(run.Nodes), strconv.Itoa(run.NICs),
	}, more...)
}

const holdingFieldColumns = "pod pod_ip node nic mac guid link_layer ips pci_address rdma_device switch switch_port planned inferred " +
	"from until approximate approximate_from certain_until fault_kinds"

func (p *printer) holdingFields(h fabricapi.Holding) []string {
	return []string{
		h.Pod, h.PodIP, h.Node, h.NIC, h.MAC, h.GUID, h.LinkLayer, strings.Join(h.IPs, " "), h.PCIAddress, h.RDMADevice,
		h.Switch, h.SwitchPort, strconv.FormatBool(h.Planned), strconv.FormatBool(h.Inferred), p.exactTime(h.From), p.exactTime(h.Until),
		strconv.FormatBool(h.Approximate), strconv.FormatBool(h.ApproximateFrom), p.exactTime(h.CertainUntil), porthealth.JoinKinds(h.FaultKinds),
	}
}
