// Package linkstate reads the state of a link from sysfs, so that the inventory and the ports' health agree on it.
package linkstate

import (
	"strconv"
	"strings"
)

// State is that of a port's link.
type State int

// The states.
const (
	Unknown State = iota
	Up
	Down
	// SetDown was turned off by someone.
	SetDown
)

// OfNetdev takes the interface's file "operstate", and a function that gives another of its files, or "".
func OfNetdev(state string, text func(file string) string) State {
	const flagUp = 1
	flags, err := strconv.ParseUint(text("flags"), 0, 32)
	switch {
	case err == nil && flags&flagUp == 0:
		return SetDown
	case state == "up" || state == "unknown" && text("carrier") == "1":
		return Up
	case state == "down" || state == "lowerlayerdown":
		return Down
	}
	return Unknown
}

// OfRDMAPort takes the port's file "state". A link that no subnet manager has set up is down, since it carries no traffic.
// So is one that is disabled, as an adapter may say that of a port whose cable was pulled.
func OfRDMAPort(state string) State {
	switch {
	case state == "":
		return Unknown
	case strings.Contains(state, "ACTIVE"):
		return Up
	}
	return Down
}
