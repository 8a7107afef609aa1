package mac

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
)

// Set is a sorted list of distinct, known addresses. It is never changed in place, so copies may share memory.
type Set []Addr

// NewSet makes a set of the known addresses among addrs.
func NewSet(addrs ...Addr) Set {
	set := slices.DeleteFunc(slices.Clone(addrs), Addr.IsZero)
	if len(set) == 0 {
		return nil
	}
	slices.SortFunc(set, Compare)
	return slices.Compact(set)
}

// Compare orders addresses as their text sorts.
func Compare(a, b Addr) int { return bytes.Compare(a[:], b[:]) }

// Strings gives the addresses as text, in order.
func (s Set) Strings() []string {
	texts := make([]string, len(s))
	for i, addr := range s {
		texts[i] = addr.String()
	}
	return texts
}

// MarshalText packs the addresses into base64. MACs are most of the stored state,
// and this takes 8 bytes for each where a list of strings takes 20.
func (s Set) MarshalText() ([]byte, error) {
	text := make([]byte, 0, base64.StdEncoding.EncodedLen(len(s)*len(Addr{})))
	for _, addr := range s {
		text = base64.StdEncoding.AppendEncode(text, addr[:])
	}
	return text, nil
}

// UnmarshalText reads what MarshalText wrote.
func (s *Set) UnmarshalText(text []byte) error {
	packed, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return fmt.Errorf("packed MAC addresses: %w", err)
	}
	addrs := make([]Addr, 0, len(packed)/len(Addr{}))
	for raw := range slices.Chunk(packed, len(Addr{})) {
		addr, err := FromBytes(raw)
		if err != nil {
			return fmt.Errorf("packed MAC addresses: %w", err)
		}
		addrs = append(addrs, addr)
	}
	*s = NewSet(addrs...)
	return nil
}
