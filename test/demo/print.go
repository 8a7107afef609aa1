package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

func note(format string, args ...any) { fmt.Printf("   "+format+"\n", args...) }

func noteDelay() { note("An update waits until the job has held still for stability_delay ...") }

func printHeld(format string, args ...any) { note("CloudVision | "+format, args...) }

func printNodes(nodes map[string]cvsim.Node) {
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		var nics []string
		for _, nic := range nodes[name].Interfaces {
			nics = append(nics, nic.Name+" "+nic.MAC)
		}
		printHeld("node %s  %s", name, strings.Join(nics, "  "))
	}
}

// printJob groups the job's MACs by the node whose inventory has them, as CloudVision can.
func printJob(job cvsim.Job, nodes map[string]cvsim.Node) {
	period := "since " + job.Start.Format(time.TimeOnly)
	if job.Final() {
		period = "from " + job.Start.Format(time.TimeOnly) + " to " + job.End.Format(time.TimeOnly)
	}
	printHeld("job %s  %s  %s  %d NICs", job.Name, job.State, period, len(job.Interfaces))
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		var macs []string
		for _, nic := range nodes[name].Interfaces {
			if slices.Contains(job.Interfaces, nic.MAC) {
				macs = append(macs, nic.MAC)
			}
		}
		if len(macs) > 0 {
			printHeld("  %s  (%s)", strings.Join(macs, "  "), name)
		}
	}
}

func printEvents(events []lab.Event) {
	for _, event := range events {
		note("%s  %-19s  %s", event.Time.Format(time.TimeOnly), event.Name, event.Body)
	}
}
