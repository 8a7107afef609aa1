package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// measurePorts times the built fabricctl, from its start to its exit, on a cluster whose every port has a holder.
func (b *bench) measurePorts(ctx context.Context) error {
	for _, e := range b.engines {
		if err := b.withHistory(ctx, e, func(h history) error { return b.measurePortsOn(ctx, h) }); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) measurePortsOn(ctx context.Context, h history) error {
	const rounds, calls, wrongEvery = 2, 5, 100
	p := newPast(b.nodes, rounds*max(1, b.nodes/podsPerJob)*nicsPerJob)
	if _, err := h.fill(ctx, p); err != nil {
		return err
	}
	ports, wrong := p.nodes*railsPerNode, 0
	plan, leaves := []byte("node,nic,switch,port\n"), map[string]bool{}
	for i := range ports {
		node, rail, port := i/railsPerNode, i%railsPerNode, pastPort(i/railsPerNode)
		if i%wrongEvery == 0 {
			port, wrong = "Ethernet99/1", wrong+1
		}
		plan = fmt.Appendf(plan, "%s,mlx5_%d,%s,%s\n", pastNodeName(node), rail, pastLeaf(node, rail), strings.Replace(port, "hernet", "", 1))
		leaves[pastLeaf(node, 0)] = true
	}
	path := filepath.Join(b.dir, "plan.csv")
	if err := os.WriteFile(path, plan, 0o600); err != nil {
		return err
	}
	before, err := h.restart(ctx)
	if err != nil {
		return err
	}
	for _, question := range []struct {
		name string
		args []string
		// Each of the rows that is wanted has the text once.
		text string
		rows int
	}{
		{"ports", []string{"ports"}, jobsNamespace + "/", ports},
		{"ports -o json", []string{"ports", "-o", "json"}, `"holders"`, ports},
		{"ports --problems --plan", []string{"ports", "--problems", "--plan", path}, "miscabled", wrong},
		{"ports, of one node", []string{"ports", pastNodeName(0)}, jobsNamespace + "/", railsPerNode},
		{"impact, of every leaf of one rail", append([]string{"impact"}, slices.Sorted(maps.Keys(leaves))...), fmt.Sprintf(" %d of %d ", podsPerJob, nicsPerJob), p.jobsInRound()},
	} {
		took, cpu, err := h.time(calls, func() error {
			output, err := h.Fabricctl(ctx, append(question.args, "--at", p.startOf(p.jobs-1).Add(time.Hour).Format(time.RFC3339))...)
			if rows := strings.Count(output, question.text); err != nil || rows != question.rows || strings.Contains(output, "Not known") {
				return errors.Join(err, fmt.Errorf("%s on %s gives %d rows, and should give %d: %.1000s", question.name, h.engine, rows, question.rows, output))
			}
			return nil
		})
		if err != nil {
			return err
		}
		b.table.add(fmt.Sprintf("%s, with %d ports on %s: median and slowest of %d; mean CPU", question.name, ports, h.engine, calls),
			milliseconds(median(took))+", "+milliseconds(slices.Max(took))+"; "+milliseconds(cpu), "2 s")
	}
	after, err := h.usage()
	b.table.add(fmt.Sprintf("Peak RSS that those questions add, on %s", h.engine), mib(after.above(before).peak), "")
	return err
}
