// Package ibnetdiscover reads the output of `ibnetdiscover -p`, which has a line for each port of an InfiniBand subnet.
package ibnetdiscover

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fabricjobs/otelcol-cloudvision/internal/guid"
)

const (
	// maxBytes is about four times what a fabric of 40,000 adapters gives.
	maxBytes = 128 << 20
	// maxLine is several times a line with two of the longest descriptions.
	maxLine = 1024
	// maxName leaves room for a long name from --node-name-map. A switch's own has at most 64 bytes.
	maxName = 100
	// maxBadLines is how many are named.
	maxBadLines = 20
)

// SwitchPort is the far end of an adapter's cable.
type SwitchPort struct {
	Switch guid.GUID
	// Name is the switch's description, followed by # and its GUID if other switches have that too. It is the GUID if there is none.
	Name string
	// Number is the chip's, which may not be that on the switch's front.
	Number string
}

// Map is what a file says.
type Map struct {
	// Ports has the switch port of each adapter's port, by that one's GUID. It is zero for a GUID that is on several.
	Ports map[guid.GUID]SwitchPort
	// BadLines has the numbers of the first lines that cannot be read, and BadCount counts them all.
	BadLines []int
	BadCount int
}

// end is a node's type, a LID, a port's number and a GUID.
const end = `(CA|SW|RT)\s+\d+\s+(\d{1,3})\s+(0x[0-9a-fA-F]{16})`

// portLine has the link's width and speed after the first end. Then comes the other end with both descriptions, or its own description.
var portLine = regexp.MustCompile(`^` + end + `\s[^'-]*(?:-\s+` + end + `\s+\(\s*'(.*' - '.*)'\s*\)|'(.*)')$`)

// port is one end of a link.
type port struct {
	kind, number, description string
	guid                      guid.GUID
}

// Read takes the output for one subnet, or for several in a row. A bad line spoils only itself.
func Read(file io.Reader) (*Map, error) {
	limited := &io.LimitedReader{R: file, N: maxBytes + 1}
	lines := bufio.NewReader(transform.NewReader(limited, textunicode.BOMOverride(textunicode.UTF8.NewDecoder())))
	m, descriptions := &Map{Ports: map[guid.GUID]SwitchPort{}}, map[guid.GUID]string{}
	for number, atEnd := 1, false; !atEnd; number++ {
		line, err := lines.ReadString('\n')
		if atEnd = errors.Is(err, io.EOF); err != nil && !atEnd {
			return nil, err
		}
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if near, far, ok := parseLine(line); ok {
			m.add(near, far, descriptions)
			m.add(far, near, descriptions)
		} else if m.BadCount++; m.BadCount <= maxBadLines {
			m.BadLines = append(m.BadLines, number)
		}
	}
	if limited.N == 0 {
		return nil, fmt.Errorf("it is larger than %d MiB", maxBytes>>20)
	}
	if len(m.Ports) == 0 {
		return nil, errors.New("it has no link from an adapter to a switch; it must be the output of `ibnetdiscover -p`")
	}
	m.nameSwitches(descriptions)
	return m, nil
}

// parseLine gives a zero far end for a port without a link.
func parseLine(line string) (near, far port, ok bool) {
	if len(line) > maxLine {
		return near, far, false
	}
	match := portLine.FindStringSubmatch(line)
	if match == nil {
		return near, far, false
	}
	near, far = port{kind: match[1], number: match[2], description: match[8]}, port{kind: match[4], number: match[5]}
	// A description may have the separator in it, and then only another line can tell where it ends.
	if both := strings.Split(match[7], "' - '"); len(both) == 2 {
		near.description, far.description = both[0], both[1]
	}
	var nearErr, farErr error
	if near.guid, nearErr = guid.Parse(match[3]); far.kind != "" {
		far.guid, farErr = guid.Parse(match[6])
	}
	return near, far, nearErr == nil && farErr == nil
}

// add takes a link as one of its ends sees it.
func (m *Map) add(near, far port, descriptions map[guid.GUID]string) {
	if near.kind != "SW" {
		return
	}
	if descriptions[near.guid] == "" {
		descriptions[near.guid] = asName(near.description)
	}
	if far.kind != "CA" {
		return
	}
	switchPort := SwitchPort{Switch: near.guid, Number: strings.Clone(near.number)}
	if earlier, found := m.Ports[far.guid]; found && earlier != switchPort {
		switchPort = SwitchPort{}
	}
	m.Ports[far.guid] = switchPort
}

// asName takes out of a description what has another meaning in a question or a record: # begins a tag, @ a cluster, and a comma parts two names.
func asName(description string) string {
	words := strings.FieldsFunc(description, func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(" #@,", r) })
	name := strings.Join(words, " ")
	return strings.Clone(strings.ToValidUTF8(name[:min(len(name), maxName)], ""))
}

func (m *Map) nameSwitches(descriptions map[guid.GUID]string) {
	uses := map[string]int{}
	for _, description := range descriptions {
		uses[strings.ToLower(description)]++
	}
	for id, description := range descriptions {
		if description != "" && uses[strings.ToLower(description)] > 1 {
			description += "#" + id.String()
		}
		descriptions[id] = cmp.Or(description, id.String())
	}
	for adapter, switchPort := range m.Ports {
		switchPort.Name = descriptions[switchPort.Switch]
		m.Ports[adapter] = switchPort
	}
}
