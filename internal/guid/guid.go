// Package guid holds the one definition of the GUID of an InfiniBand port or switch.
package guid

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"net"
	"strings"
)

// GUID is eight bytes, and is never shortened to a MAC. The zero value means unknown.
type GUID [8]byte

// The reasons for which Parse fails.
var (
	ErrMalformed = errors.New("not a GUID")
	// ErrUnassigned is what a VF may show until it is given a GUID.
	ErrUnassigned = errors.New("a GUID of all zeros or all ones")
)

// ipoibLength is that of an IPoIB interface's hardware address, which ends with its port's GUID.
const ipoibLength = 20

// Parse reads 0x0002c90300a1b2c0, the same without 0x, 0002:c903:00a1:b2c0 or 00:02:c9:03:00:a1:b2:c0, in any letter case.
// It also takes the GUID out of an IPoIB address.
func Parse(text string) (GUID, error) {
	text = strings.TrimSpace(text)
	if strings.Count(text, ":") == 3 {
		text = strings.ReplaceAll(text, ":", ".")
	}
	raw, err := hex.DecodeString(strings.TrimPrefix(strings.ToLower(text), "0x"))
	if err != nil {
		raw, err = net.ParseMAC(text)
	}
	if err != nil || len(raw) != len(GUID{}) && len(raw) != ipoibLength {
		return GUID{}, ErrMalformed
	}
	return fromEnd(raw)
}

// OfGID gives the GUID with which an InfiniBand port's GID ends.
func OfGID(gid [16]byte) (GUID, error) { return fromEnd(gid[:]) }

func fromEnd(raw []byte) (GUID, error) {
	g := GUID(raw[len(raw)-len(GUID{}):])
	if g.IsZero() || ^g.Number() == 0 {
		return GUID{}, ErrUnassigned
	}
	return g, nil
}

// IsZero reports whether the GUID is unknown.
func (g GUID) IsZero() bool { return g == GUID{} }

// Number orders GUIDs as their text sorts.
func (g GUID) Number() uint64 { return binary.BigEndian.Uint64(g[:]) }

// String gives the GUID as InfiniBand's diagnostics print it, or "" if it is unknown.
func (g GUID) String() string {
	if g.IsZero() {
		return ""
	}
	return "0x" + hex.EncodeToString(g[:])
}

// MarshalText implements encoding.TextMarshaler.
func (g GUID) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (g *GUID) UnmarshalText(text []byte) (err error) {
	if *g = (GUID{}); len(text) > 0 {
		*g, err = Parse(string(text))
	}
	return err
}
