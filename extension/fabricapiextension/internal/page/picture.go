package page

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// The page of groups, the group that is open, and the page of its nodes.
const (
	groupsParam = "groups"
	groupParam  = "group"
	nodesParam  = "nodes"
)

// How much of a job one page draws.
const (
	groupsOnAPage = 6
	nodesOnAPage  = 32
	fewestNodes   = 4
)

// The measures of a drawing, in pixels. The heights of its boxes are in the template.
const (
	// charWidth is that of the style sheet's monospaced font, rounded up.
	charWidth      = 7.3
	longestLabel   = 22
	labelPadding   = 24
	narrowestLabel = 11
	columnGap      = 12
	firstRowY      = 58
	rowHeight      = 32
)

// picture shows a job's nodes under their switches.
type picture struct {
	Drawings []drawing
	// Pager is over the groups, or over the nodes of the one group that is open.
	Pager pager
	// AllURL is set while one group is open, and leads back.
	AllURL string
	// These say which marks the legend has to explain.
	Inferred, Approximate, Bad bool
}

// drawing is one group. Each switch has a line down from it, each node is a row, and where they cross is the port.
type drawing struct {
	Width, Height int
	Switches      []switchBox
	Rows          []nodeRow
	// Nodes counts those of the group. More counts those that are not drawn, and MoreURL opens the group.
	Nodes, More int
	MoreURL     string
}

// LinesEnd is the y at which the switches' lines end, behind the ports of the last row.
func (d drawing) LinesEnd() int { return d.Height - rowHeight/2 }

type box struct {
	link
	// Title is the whole name, which Text may not be.
	Title    string
	X, Width int
}

func (b box) Center() int { return b.X + b.Width/2 }

type switchBox struct {
	box
	// Lines has the x of each of its columns of ports.
	Lines []int
	// Neighbors counts the other runs on it.
	Neighbors int
}

type nodeRow struct {
	box
	Y     int
	Ports []portBox
}

type portBox struct {
	box
	Inferred, Approximate, Bad bool
}

// newPicture draws the nodes of the wanted holdings.
func newPicture(r *request, job *fabricapi.JobHistory, wanted []fabricapi.Holding, bad map[cable]bool) picture {
	groups := groupNodes(job.Holdings, wanted)
	neighbors := map[string]int{}
	for _, neighbor := range job.Neighbors {
		for _, name := range neighbor.Switches {
			neighbors[name]++
		}
	}

	var p picture
	if open, err := strconv.Atoi(r.query.Get(groupParam)); err == nil && open >= 1 && open <= len(groups) {
		g := groups[open-1]
		nodes := pageOf(r, paging{param: nodesParam, anchor: "fabric", size: nodesOnAPage}, g.nodes)
		p = picture{Drawings: []drawing{draw(r, job.Run, g, nodes.Items, neighbors, bad)}, Pager: nodes.Pager, AllURL: r.without(groupParam, nodesParam) + "#fabric"}
	} else {
		page := pageOf(r, paging{param: groupsParam, anchor: "fabric", size: groupsOnAPage}, groups)
		p.Pager = page.Pager
		for i, g := range page.Items {
			shown := min(len(g.nodes), max(nodesOnAPage/2/len(page.Items), fewestNodes))
			d := draw(r, job.Run, g, g.nodes[:shown], neighbors, bad)
			d.More, d.MoreURL = len(g.nodes)-shown, r.with(groupParam, strconv.Itoa(page.Pager.From+i))+"#fabric"
			p.Drawings = append(p.Drawings, d)
		}
	}
	for _, d := range p.Drawings {
		for _, row := range d.Rows {
			for _, port := range row.Ports {
				p.Inferred, p.Approximate, p.Bad = p.Inferred || port.Inferred, p.Approximate || port.Approximate, p.Bad || port.Bad
			}
		}
	}
	return p
}

// draw lays out some nodes of a group.
func draw(r *request, run fabricapi.Run, g group, nodes []groupNode, neighbors map[string]int, bad map[cable]bool) drawing {
	d := drawing{Nodes: len(g.nodes), Height: firstRowY + len(nodes)*rowHeight}
	for i, node := range nodes {
		label := link{shorten(node.name), r.holdingLinks(run.Cluster, node.first).Node.URL}
		d.Rows = append(d.Rows, nodeRow{box: box{link: label, Title: node.name}, Y: firstRowY + i*rowHeight})
		d.Width = max(d.Width, labelWidth(label.Text)+columnGap)
	}

	labels := switchLabels(g.switches)
	for i, name := range g.switches {
		// A switch has a column for each port that one node has on it.
		columns, width := 0, 0
		for _, node := range nodes {
			columns = max(columns, len(node.ports[name]))
			for _, h := range node.ports[name] {
				width = max(width, labelWidth(portLabel(h)))
			}
		}
		width = max(width, labelWidth(labels[i])/columns)
		x := func(column int) int { return d.Width + column*(width+columnGap) }

		label := link{labels[i], r.url(whoPath, name, r.during(run.Start, run.End))}
		top := switchBox{box: box{label, name, x(0), x(columns) - x(0) - columnGap}, Neighbors: neighbors[name]}
		for column := range columns {
			top.Lines = append(top.Lines, x(column)+width/2)
		}
		d.Switches = append(d.Switches, top)
		for row, node := range nodes {
			for column, h := range node.ports[name] {
				label := link{portLabel(h), r.holdingLinks(run.Cluster, h).SwitchPort.URL}
				title := name + ":" + h.SwitchPort + " to " + strings.TrimSuffix(h.Node+"/"+h.NIC, "/")
				d.Rows[row].Ports = append(d.Rows[row].Ports, portBox{box{label, title, x(column), width}, h.Inferred, h.Approximate, bad[cable{h.Node, name, h.SwitchPort}]})
			}
		}
		d.Width = x(columns)
	}
	if len(g.switches) == 0 {
		d.Width = max(d.Width, labelWidth("No known switch")+columnGap)
	}
	return d
}

func portLabel(h fabricapi.Holding) string {
	if h.Approximate {
		return "≈" + shorten(h.SwitchPort)
	}
	return shorten(h.SwitchPort)
}

// switchLabels leaves out the domains, unless it takes them to tell the switches apart.
func switchLabels(names []string) []string {
	labels := make([]string, len(names))
	for i, name := range names {
		labels[i], _, _ = strings.Cut(name, ".")
		if _, err := netip.ParseAddr(name); err == nil || labels[i] == "" {
			labels[i] = name
		}
	}
	if len(slices.Compact(slices.Sorted(slices.Values(labels)))) < len(names) {
		copy(labels, names)
	}
	for i, label := range labels {
		labels[i] = shorten(label)
	}
	return labels
}

func labelWidth(label string) int {
	return int(charWidth*float64(max(utf8.RuneCountInString(label), narrowestLabel))) + labelPadding
}

// shorten cuts out the middle, since names in a fabric tend to differ at their ends.
func shorten(text string) string {
	runes := []rune(text)
	if len(runes) <= longestLabel {
		return text
	}
	head := (longestLabel - 1) / 2
	return string(runes[:head]) + "…" + string(runes[len(runes)-(longestLabel-1-head):])
}
