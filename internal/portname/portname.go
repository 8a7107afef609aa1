// Package portname reads and compares the names of hosts and switch ports, allowing for the ways in which people shorten what a switch sends.
package portname

import (
	"cmp"
	"net"
	"regexp"
	"strings"
)

// Cut splits switch:port at the first colon, or at the first space if a port's name follows that. A switch may go by its chassis MAC,
// which is kept whole.
func Cut(text string) (switchName, port string, found bool) {
	const macLength = len("02:00:00:00:00:00")
	text = strings.TrimSpace(text)
	if head := text[:min(len(text), macLength)]; strings.Count(head, ":") == 5 {
		if _, err := net.ParseMAC(head); err == nil {
			port = strings.TrimLeft(text[len(head):], ": ")
			return head, port, port != ""
		}
	}
	switchName, port, found = strings.Cut(text, " ")
	if before, after, hasColon := strings.Cut(text, ":"); hasColon && (len(before) < len(switchName) || !IsPortName(port)) {
		switchName, port, found = before, after, true
	}
	return strings.TrimSpace(switchName), strings.TrimSpace(port), found
}

// Host gives a name in lower case, without its domain and without the #tag that tells namesakes apart. Names for which SameHost holds have the same.
func Host(name string) string {
	name = bare(name)
	if end := strings.IndexAny(name, ".#"); end >= 0 {
		name = name[:end]
	}
	return strings.ToLower(name)
}

// SameHost reports whether only letter case or a domain tells two names apart.
func SameHost(a, b string) bool { return Shortens(a, b) || Shortens(b, a) }

// Shortens reports whether a name is the full one in any letter case, or that without the end of its domain, or without what bare takes off.
func Shortens(name, full string) bool {
	return lacksOnlyDomain(name, full) || strings.EqualFold(name, withoutGUID(full)) || lacksOnlyDomain(name, bare(full))
}

// lacksOnlyDomain relies on a domain's having none of the characters that come before the name of a port.
func lacksOnlyDomain(name, full string) bool {
	return hasPrefixFold(full, name) && (len(full) == len(name) || full[len(name)] == '.' && !strings.ContainsAny(full[len(name):], ":/ "))
}

// managedSwitch captures the host name in what a managed InfiniBand switch calls one of its chips, such as MF0;leaf-1:MQM9701/U1.
var managedSwitch = regexp.MustCompile(`(?i)^MF\d+;([^:]+):[\w/-]+/U\d+$`)

// bare gives the host name within a switch's description, without the GUID that tells it from others of that description.
func bare(name string) string {
	if name = withoutGUID(name); strings.Contains(name, ";") {
		if match := managedSwitch.FindStringSubmatch(name); match != nil {
			return match[1]
		}
	}
	return name
}

func withoutGUID(name string) string {
	const length = len("#0x0002c90300a1b2c0")
	if start := len(name) - length; start > 0 && strings.HasPrefix(name[start:], "#0x") {
		return name[:start]
	}
	return name
}

func hasPrefixFold(text, prefix string) bool {
	return len(prefix) <= len(text) && strings.EqualFold(text[:len(prefix)], prefix)
}

// Compare puts leaf-2 before leaf-10.
func Compare(a, b string) int {
	for restA, restB := a, b; restA != "" && restB != ""; {
		lenA, lenB := leadingDigits(restA), leadingDigits(restB)
		if lenA == 0 || lenB == 0 {
			lenA, lenB = 1, 1
		}
		if order := cmp.Or(cmp.Compare(lenA, lenB), strings.Compare(restA[:lenA], restB[:lenB])); order != 0 {
			return order
		}
		restA, restB = restA[lenA:], restB[lenB:]
	}
	return cmp.Compare(len(a), len(b))
}

func leadingDigits(text string) (n int) {
	for n < len(text) && '0' <= text[n] && text[n] <= '9' {
		n++
	}
	return n
}
