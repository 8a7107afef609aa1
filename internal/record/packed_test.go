package record

import (
	"encoding/json"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
)

func withIPs(ips ...string) (nic HeldNIC) {
	for _, ip := range ips {
		nic.IPs = append(nic.IPs, netip.MustParseAddr(ip))
	}
	return nic
}

func TestPackedNICsComeBackInOrderAndCanBeJoined(t *testing.T) {
	nics := []HeldNIC{{rail(), "ml/rail"}, {}, withIPs("2001:db8::1", "192.0.2.1"), {Network: strings.Repeat("n", 300)}}
	assert.Equal(t, nics, slices.Collect(PackNICs(nics...).All()))
	assert.Equal(t, PackNICs(nics...), PackNICs(nics[:1]...)+PackNICs(nics[1:]...))
	assert.Empty(t, PackNICs())
}

// The processor's state and the history keep this form, so every later release must read it.
func TestTheStoredFormOfPackedNICs(t *testing.T) {
	nic := withIPs("192.0.2.1")
	nic.MAC, nic.Name, nic.PCIAddress, nic.RDMADevice, nic.Parent, nic.Network = addr(1), "n", "p", "r", "f", "w"
	packed := PackNICs(nic)
	assert.Equal(t, PackedNICs("\x06\x02\x00\x00\x00\x00\x01"+"\x05\x04\xc0\x00\x02\x01"+"\x01n\x01p\x01r\x01f\x01w"), packed)

	text, err := json.Marshal(packed)
	require.NoError(t, err)
	var read PackedNICs
	require.NoError(t, json.Unmarshal(text, &read))
	assert.Equal(t, packed, read)
	assert.ErrorContains(t, json.Unmarshal([]byte(`"?"`), &read), "base64")
}

func TestPackedNICsThatAreCutShortKeepTheWholeOnes(t *testing.T) {
	first := HeldNIC{rail(), "ml/rail"}
	second := PackNICs(HeldNIC{rail(), strings.Repeat("n", 200)})
	for end := 1; end < len(second); end++ {
		nics := slices.Collect((PackNICs(first) + second[:end]).All())
		require.Len(t, nics, 2)
		require.Equal(t, first, nics[0])
	}
}

func TestPackedPortsComeBackWhole(t *testing.T) {
	ports := []Port{{
		Name: "rail0", MAC: mac.Addr{2, 0, 0, 0, 0, 1}, PCIAddress: "0000:10:00.0", RDMADevice: "mlx5_0", Role: RoleFabric, LinkLayer: Ethernet, Bond: "bond0",
		Switch: "leaf\x00-1", SwitchPort: "Ethernet1", ChassisID: "chassis", UnlistedVFs: []string{"0000:10:01.0", "0000:10:01.1"},
	}, {Name: "rail1"}}
	assert.Equal(t, ports, PackPorts(ports).Unpack())
}
