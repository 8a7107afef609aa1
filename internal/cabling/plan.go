// Package cabling reads cabling plans, compares them with what the ports hear, and tells switches of the same name apart.
package cabling

import (
	"bufio"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fabricjobs/otelcol-cloudvision/internal/pasted"
)

// The limits of a plan. One for 5,000 nodes has about 2 MiB and 45,000 rows.
const (
	maxPlanBytes = 16 << 20
	maxPlanRows  = 250_000
	maxCellBytes = 253
)

// Row says to which switch port a NIC should be cabled. The NIC is named by its interface, RDMA device, hardware address or PCI address.
type Row struct {
	// Line is where it begins in its file, or 0.
	Line                    int
	Node, NIC, Switch, Port string
}

// Rejection is a row that cannot be used.
type Rejection struct {
	Row
	// Unknown is set if it names a node or NIC that does not exist. Any other is badly written.
	Unknown bool
	Reason  string
}

// Plan is the rows of a file.
type Plan struct {
	// byNode has the rows under their node's name in lower case.
	byNode   map[string][]Row
	nodes    hostNames
	rejected []Rejection
}

// ReadFile gives the content of a plan's file, and refuses one that is too large.
func ReadFile(file io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(file, maxPlanBytes+1))
	if err == nil && len(content) > maxPlanBytes {
		return nil, fmt.Errorf("it is larger than %d MiB", maxPlanBytes>>20)
	}
	return content, err
}

// Decompress gives what a file holds, which is packed if its name ends in .gz.
func Decompress(name string, file io.Reader) (io.Reader, error) {
	if strings.HasSuffix(name, ".gz") {
		return gzip.NewReader(file)
	}
	return file, nil
}

// ReadPlan reads a CSV file with the columns node, nic, switch and port, as a spreadsheet saves it. A bad row spoils only itself.
func ReadPlan(file io.Reader) (*Plan, error) {
	raw, err := ReadFile(file)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.String(textunicode.BOMOverride(textunicode.UTF8.NewDecoder()), string(raw))
	if err != nil {
		return nil, err
	}
	t, err := findHeader(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
	if err != nil {
		return nil, err
	}
	plan := &Plan{byNode: map[string][]Row{}, nodes: hostNames{}}
	for rows := 0; t.rest != ""; {
		row, reason := t.next()
		if row == (Row{Line: row.Line}) && reason == "" {
			continue
		}
		if rows++; rows > maxPlanRows {
			return nil, fmt.Errorf("it has more than %d rows", maxPlanRows)
		}
		plan.add(row, reason)
	}
	return plan, nil
}

func (p *Plan) add(row Row, reason string) {
	if reason != "" {
		p.rejected = append(p.rejected, Rejection{Row: row, Reason: reason})
		return
	}
	node := strings.ToLower(row.Node)
	if p.byNode[node] == nil {
		p.nodes.add(node)
	}
	p.byNode[node] = append(p.byNode[node], row)
}

// Empty reports whether it has no row at all.
func (p *Plan) Empty() bool { return len(p.byNode)+len(p.rejected) == 0 }

// BadRows counts the rows that are badly written.
func (p *Plan) BadRows() int { return len(p.rejected) }

func columnNames() [4]string { return [...]string{"node", "nic", "switch", "port"} }

// table is the part of a file that follows its header.
type table struct {
	rest string
	// line is the number of the first line of rest.
	line      int
	separator rune
	// columns has the place of each of columnNames, and width counts all of the header's cells.
	columns [4]int
	width   int
	// buffer is shared by the readers, which would each allocate one.
	buffer *bufio.Reader
}

// findHeader skips a title and whatever else is above the first line that names every column.
func findHeader(text string) (*table, error) {
	const linesSearched = 100
	noHeader := errors.New("it has no header with the columns node, nic, switch and port; save it as CSV, with such a line above the rows")
	for t := (table{rest: text, line: 1, buffer: bufio.NewReader(nil)}); t.rest != "" && t.line <= linesSearched; t.line++ {
		var line string
		line, t.rest, _ = strings.Cut(t.rest, "\n")
		for _, t.separator = range []rune{',', ';', '\t', '|'} {
			cells, _ := t.reader(line).Read() // A line that is no CSV is no header.
			for i, cell := range cells {
				cells[i] = strings.ToLower(pasted.Text(cell))
			}
			for i, name := range columnNames() {
				t.columns[i] = slices.Index(cells, name)
			}
			if missing := slices.Index(t.columns[:], -1); missing >= 0 {
				if !slices.Contains(t.columns[missing+1:], -1) {
					noHeader = fmt.Errorf("the header in line %d lacks the column %s", t.line, columnNames()[missing])
				}
				continue
			}
			for i, name := range columnNames() {
				if slices.Contains(cells[t.columns[i]+1:], name) {
					return nil, fmt.Errorf("line %d has the column %s twice", t.line, name)
				}
			}
			t.line, t.width = t.line+1, len(cells)
			return &t, nil
		}
	}
	return nil, noHeader
}

func (t *table) reader(text string) *csv.Reader {
	t.buffer.Reset(strings.NewReader(text))
	reader := csv.NewReader(t.buffer)
	reader.Comma, reader.TrimLeadingSpace = t.separator, t.separator != '\t'
	return reader
}

// next reads a row, and says why if it is bad. It gives no cells for a line that is empty, a comment or the header again.
// A comment has one cell, since a row may begin with # too, as the #N/A of a spreadsheet does.
func (t *table) next() (row Row, reason string) {
	row.Line = t.line
	line, _, _ := strings.Cut(t.rest, "\n")
	length := min(len(line)+1, len(t.rest))
	defer func() { t.line, t.rest = t.line+strings.Count(t.rest[:length], "\n"), t.rest[length:] }()
	if strings.TrimSpace(line) == "" || strings.HasPrefix(line, "#") && !strings.ContainsRune(strings.TrimRight(line, string(t.separator)), t.separator) {
		return row, ""
	}
	// Each row has a reader of its own, so that a quote that is never closed takes no later row with it.
	reader := t.reader(t.rest)
	cells, err := reader.Read()
	if err != nil {
		return row, "its quotes do not pair up"
	}
	var values [4]string
	for i, column := range t.columns {
		if column < len(cells) && strings.Contains(strings.TrimSpace(cells[column]), "\n") {
			return row, "its " + columnNames()[i] + " has a line break, as when a quote is not closed"
		} else if column < len(cells) {
			values[i] = pasted.Text(cells[column])
		}
	}
	length = int(reader.InputOffset())
	if names := columnNames(); slices.EqualFunc(values[:], names[:], strings.EqualFold) || pasted.Text(strings.Join(cells, "")) == "" {
		return row, ""
	}
	if pasted.Text(strings.Join(cells[min(t.width, len(cells)):], "")) != "" {
		reason = "it has more cells than the header"
	}
	for i, value := range slices.Backward(values[:]) {
		if fault := cellFault(value); fault != "" {
			values[i], reason = "", "its "+columnNames()[i]+" "+fault
		}
	}
	return Row{row.Line, values[0], values[1], values[2], values[3]}, reason
}

func cellFault(cell string) string {
	switch {
	case cell == "":
		return "is empty"
	case len(cell) > maxCellBytes:
		return fmt.Sprintf("is longer than %d bytes", maxCellBytes)
	case strings.ContainsFunc(cell, func(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) }):
		return "is not plain UTF-8 text"
	}
	return ""
}
