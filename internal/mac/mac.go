// Package mac holds the one definition of a MAC address that may be reported.
package mac

import (
	"errors"
	"net"
	"strings"
)

// Addr is a six-byte, unicast Ethernet address. The zero value means unknown.
type Addr [6]byte

// The reasons for which Parse fails.
var (
	ErrMalformed   = errors.New("not a MAC address")
	ErrNotEthernet = errors.New("not a six-byte Ethernet address")
	ErrZero        = errors.New("the all-zero address")
	ErrMulticast   = errors.New("a multicast address")
)

// Parse reads an address in any notation and letter case. Longer addresses, such as
// InfiniBand's, are an error, and are never shortened.
func Parse(text string) (Addr, error) {
	parsed, err := net.ParseMAC(strings.TrimSpace(text))
	if err != nil {
		return Addr{}, ErrMalformed
	}
	return FromBytes(parsed)
}

// ParseTyped is Parse for what a person looks up. It also takes 0200-0008-0300, as some switches show it.
func ParseTyped(text string) (Addr, error) {
	if strings.Count(text, "-") == 2 {
		text = strings.ReplaceAll(text, "-", ".")
	}
	return Parse(text)
}

// FromBytes checks a raw hardware address by the rules of Parse.
func FromBytes(raw []byte) (Addr, error) {
	switch {
	case len(raw) != len(Addr{}):
		return Addr{}, ErrNotEthernet
	case Addr(raw).IsZero():
		return Addr{}, ErrZero
	case raw[0]&1 == 1:
		return Addr{}, ErrMulticast
	}
	return Addr(raw), nil
}

// IsZero reports whether the address is unknown.
func (a Addr) IsZero() bool { return a == Addr{} }

// String gives the address in lower case with colons, or "" if it is unknown.
func (a Addr) String() string {
	if a.IsZero() {
		return ""
	}
	return net.HardwareAddr(a[:]).String()
}

// MarshalText implements encoding.TextMarshaler.
func (a Addr) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Addr) UnmarshalText(text []byte) (err error) {
	if len(text) == 0 {
		*a = Addr{}
		return nil
	}
	*a, err = Parse(string(text))
	return err
}
