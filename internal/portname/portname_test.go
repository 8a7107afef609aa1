package portname

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSameHost(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"leaf-1", "LEAF-1.dc.example"}:    true,
		{"leaf-1.dc", "leaf-1.dc.example"}: true,
		{"leaf-1", "leaf-10"}:              false,
		{"leaf-1.west", "leaf-1.east"}:     false,
		{"192.0.2.1", "192.0.2.10"}:        false,
		{"", "leaf-1"}:                     false,
	} {
		assert.Equal(t, want, SameHost(pair[0], pair[1]), pair)
		assert.Equal(t, want, SameHost(pair[1], pair[0]), pair)
		if want {
			assert.Equal(t, Host(pair[0]), Host(pair[1]))
		}
	}
}

func TestSamePort(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"Et12/1", "Ethernet12/1"}:   true,
		{"eth 12/1", "Ethernet12/1"}: true,
		{"12/1", "Ethernet12/1"}:     true,
		{"xe-0/0/1.0", "xe-0/0/1"}:   true,
		{"Et12/1", "Ethernet12/10"}:  false,
		{"Et1", "Ethernet1/1"}:       false,
		{"Ma1", "Ethernet1"}:         false,
	} {
		assert.Equal(t, want, SamePort(pair[0], pair[1]), pair)
		assert.Equal(t, want, SamePort(pair[1], pair[0]), pair)
	}
}
