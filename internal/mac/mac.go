// Package mac holds the one definition of a MAC address that may be reported.
package mac

import (
	"encoding/hex"
	"errors"
	"net"
	"strings"
)

// Addr is a six-byte, unicast Ethernet address. The zero value means unknown.
type Addr [6]byte

const textLength = len("00:00:00:00:00:00")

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
	if addr, ok := parseColons(text); ok {
		return FromBytes(addr[:])
	}
	parsed, err := net.ParseMAC(strings.TrimSpace(text))
	if err != nil {
		return Addr{}, ErrMalformed
	}
	return FromBytes(parsed)
}

// parseColons reads the usual notation without net.ParseMAC's allocation. A cold start reads each MAC three times.
func parseColons(text string) (addr Addr, ok bool) {
	if len(text) != textLength {
		return addr, false
	}
	var digits [2 * len(addr)]byte
	for i := range addr {
		if digits[2*i], digits[2*i+1] = text[3*i], text[3*i+1]; i > 0 && text[3*i-1] != ':' {
			return addr, false
		}
	}
	_, err := hex.Decode(addr[:], digits[:])
	return addr, err == nil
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
	text := make([]byte, 0, textLength+1)
	for i := range a {
		text = append(hex.AppendEncode(text, a[i:i+1]), ':')
	}
	return string(text[:textLength])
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
