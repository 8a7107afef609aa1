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

		{"leaf-1", "MF0;leaf-1:MQM9701/U1"}:                              true,
		{"leaf-1", "MF0;leaf-10:MQM9701/U1"}:                             false,
		{"MF0;core:MCS8500/L01/U1", "MF0;core:MCS8500/L02/U1"}:           false,
		{"quantum-2", "Quantum-2#0x0002c90300bb0002"}:                    true,
		{"Quantum-2#0x0002c90300bb0003", "Quantum-2#0x0002c90300bb0002"}: false,
	} {
		assert.Equal(t, want, SameHost(pair[0], pair[1]), pair)
		assert.Equal(t, want, SameHost(pair[1], pair[0]), pair)
		if want {
			assert.Equal(t, Host(pair[0]), Host(pair[1]))
		}
	}
}

func TestAShortFormFitsEitherWay(t *testing.T) {
	for pair, want := range map[[2]string]Fit{
		{"Et12/1", "Ethernet12/1"}:              ShortForm,
		{"eth 12/1", "Ethernet12/1"}:            ShortForm,
		{"12/1", "Ethernet12/1"}:                ShortForm,
		{"xe-0/0/1.0", "xe-0/0/1"}:              ShortForm,
		{"0/0/9:3", "et-0/0/9:3"}:               ShortForm,
		{"Gi0/7", "GigabitEthernet0/7"}:         ShortForm,
		{"GE1/0/1", "GigabitEthernet1/0/1"}:     ShortForm,
		{"FH0/0/0/4", "FourHundredGigE0/0/0/4"}: ShortForm,
		{"Po1", "Port-Channel1"}:                ShortForm,
		{"Eth 1/1/7:1", "ethernet1/1/7:1"}:      ShortForm,
		{"100ge1/0/1", "100GE1/0/1"}:            ExactName,
		{"100GE1/0/1", "400GE1/0/1"}:            NoFit,
		{"Et12/1", "Ethernet12/10"}:             NoFit,
		{"Et1", "Ethernet1/1"}:                  NoFit,
		{"Ma1", "Ethernet1"}:                    NoFit,
		{"swp1s0", "swp1"}:                      NoFit,
		{"Fa0/1", "FortyGigE0/1"}:               NoFit,
	} {
		assert.Equal(t, want, FitPort(pair[0], pair[1], ""), pair)
		assert.Equal(t, want, FitPort(pair[1], pair[0], ""), pair)
	}
}

func TestAPortHasAnAlias(t *testing.T) {
	assert.Equal(t, ExactAlias, FitPort("ethernet8", "Eth3", "Ethernet8"))
	assert.Equal(t, NoFit, FitPort("Ethernet8", "Eth8", "Ethernet28"))
	assert.Equal(t, ShortForm, FitPort("Eth5", "Ethernet5", "eth0"), "a description may be the name of the server's NIC")
	assert.Equal(t, NoFit, FitPort("7", "Ethernet5", "gpu-7"))
}

func TestCut(t *testing.T) {
	for text, want := range map[string][2]string{
		"qfx:et-0/0/9:3": {"qfx", "et-0/0/9:3"}, "qfx et-0/0/9:3": {"qfx", "et-0/0/9:3"}, "Leaf 1:Et1": {"Leaf 1", "Et1"}, "leaf uplink": {"leaf", "uplink"},
		"leaf:Eth 1/1": {"leaf", "Eth 1/1"},
	} {
		switchName, port, _ := Cut(text)
		assert.Equal(t, want, [2]string{switchName, port})
	}
}

func TestAWordThatIsNoFormOfAPortsKindDoesNotFit(t *testing.T) {
	for pair, fits := range map[[2]string]bool{
		{"Vlan12", "12"}: false, {"A12", "12"}: false, {"Ethernetxyz2/1", "Ethernet2/1"}: false, {"Ethernet foo 2/1", "Ethernet2/1"}: false,
		{"port 12", "12"}: true, {"Ethernet2/1", "Eth2/1"}: true, {"e1-5", "ethernet-1/5"}: true,
		{"XGE1/0/1", "Ten-GigabitEthernet1/0/1"}: true, {"WGE1/0/2", "Twenty-FiveGigE1/0/2"}: true, {"XGE1/0/2", "Twenty-FiveGigE1/0/2"}: false,
	} {
		assert.Equal(t, fits, FitPort(pair[0], pair[1], "") != NoFit, pair)
	}
}
