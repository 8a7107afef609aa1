// Package portname reads and compares the names of switches and their ports, allowing for the ways in which people shorten what a switch sends.
package portname

import (
	"net"
	"strings"
	"unicode"
)

// Cut splits switch:port at the first colon or else space. A switch may go by its chassis MAC, which is kept whole.
func Cut(text string) (switchName, port string, found bool) {
	const macLength = len("02:00:00:00:00:00")
	text = strings.TrimSpace(text)
	if head := text[:min(len(text), macLength)]; strings.Count(head, ":") == 5 {
		if _, err := net.ParseMAC(head); err == nil {
			port = strings.TrimLeft(text[len(head):], ": ")
			return head, port, port != ""
		}
	}
	if switchName, port, found = strings.Cut(text, ":"); !found {
		switchName, port, found = strings.Cut(text, " ")
	}
	return strings.TrimSpace(switchName), strings.TrimSpace(port), found
}

// Host gives a name in lower case and without its domain. Names for which SameHost holds have the same.
func Host(name string) string {
	host, _, _ := strings.Cut(name, ".")
	return strings.ToLower(host)
}

// SameHost reports whether only letter case or a domain tells two names apart.
func SameHost(a, b string) bool {
	// The dot makes a name equal to itself with a domain.
	return a == b || eitherBegins(a+".", b+".")
}

// SamePort reports whether only letter case, a short form such as Et12/1 or Junos's ".0" tells two ports apart.
func SamePort(a, b string) bool {
	kindA, numberA := splitPort(a)
	kindB, numberB := splitPort(b)
	return strings.EqualFold(numberA, numberB) && eitherBegins(kindA, kindB)
}

func eitherBegins(a, b string) bool {
	shorter := min(len(a), len(b))
	return strings.EqualFold(a[:shorter], b[:shorter])
}

// splitPort gives "Et" and "12/1" for Et12/1. It drops the unit that Junos adds to a physical port's name.
func splitPort(port string) (kind, number string) {
	number = strings.TrimLeftFunc(port, unicode.IsLetter)
	return port[:len(port)-len(number)], strings.TrimSuffix(strings.TrimSpace(number), ".0")
}
