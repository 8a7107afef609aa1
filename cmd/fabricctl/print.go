package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/fabricjobs/otelcol-cloudvision/internal/moment"
)

// printer writes lines and tables. Names and messages come from tenants, so it escapes whatever a terminal would act on.
type printer struct {
	out *tabwriter.Writer
	// buffer spares a system call for each cell, of which `ports` may have half a million.
	buffer *bufio.Writer
	zone   *time.Location
}

func newPrinter(w io.Writer, zone *time.Location) *printer {
	buffer := bufio.NewWriter(w)
	return &printer{out: tabwriter.NewWriter(buffer, 0, 0, 2, ' ', 0), buffer: buffer, zone: zone}
}

func (p *printer) line(format string, args ...any) { p.row(fmt.Sprintf(format, args...)) }

// paragraph keeps the line breaks of the text, and indents what follows one, so that it cannot pass for another message.
func (p *printer) paragraph(text string) {
	indent := ""
	for line := range strings.SplitSeq(text, "\n") {
		p.row(indent + line)
		indent = "  "
	}
}

// row is aligned with the rows next to it.
func (p *printer) row(cells ...string) {
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	for i, cell := range cells {
		if i > 0 {
			fmt.Fprint(p.out, "\t")
		}
		fmt.Fprint(p.out, printable(cell))
	}
	fmt.Fprintln(p.out)
}

// table leaves out those of the optional columns that no row has a value in, and shows any other empty cell as a dash.
func (p *printer) table(header []string, rows [][]string, optional ...string) {
	var shown []int
	for column, name := range header {
		if !slices.Contains(optional, name) || slices.ContainsFunc(rows, func(row []string) bool { return row[column] != "" }) {
			shown = append(shown, column)
		}
	}
	for _, row := range append([][]string{header}, rows...) {
		cells := make([]string, len(shown))
		for i, column := range shown {
			cells[i] = cmp.Or(row[column], "-")
		}
		p.row(cells...)
	}
}

func (p *printer) flush() error { return errors.Join(p.out.Flush(), p.buffer.Flush()) }

func (p *printer) candidates(names []string) {
	if len(names) > 0 {
		p.line("Did you mean:")
	}
	for _, name := range names {
		p.line("  %s", name)
	}
}

// time leaves the zone to the answer's first line.
func (p *printer) time(at time.Time) string {
	if at.IsZero() {
		return "-"
	}
	return moment.Shown(at).In(p.zone).Format(time.DateTime)
}

func writeJSON(w io.Writer, value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	// The encoder escapes only the control characters of ASCII.
	_, err = fmt.Fprintln(w, escape(string(text), func(r rune) (escaped string) {
		if r == '\n' {
			return "\n"
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	}))
	return err
}

func printable(text string) string {
	return escape(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

func escape(text string, unprintable func(rune) string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return text
	}
	var escaped strings.Builder
	escaped.Grow(len(text))
	for _, r := range text {
		if unicode.IsPrint(r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(unprintable(r))
		}
	}
	return escaped.String()
}

func flag(set bool, text string) string {
	if set {
		return text
	}
	return ""
}
