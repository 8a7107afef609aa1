package record

import (
	"encoding/json"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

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
	assert.Equal(t, PackNICs(nics...), PackNICs(nics[:1]...).With(nics[1:]...))
	assert.Empty(t, PackNICs())
}

// The processor's state and the history keep this form, so every later release must read it.
func TestTheStoredFormOfPackedNICs(t *testing.T) {
	nic := withIPs("192.0.2.1")
	nic.MAC, nic.Name, nic.PCIAddress, nic.RDMADevice, nic.Parent, nic.Network = addr(1), "n", "p", "r", "f", "w"
	next := nic
	next.MAC, next.IPs, next.Name, next.PCIAddress, next.Network = addr(2), nil, "n2", "q", strings.Repeat("w", 16)
	last := next
	last.Network = "w"
	packed := PackNICs(nic, next, last)
	assert.Equal(t, PackedNICs("\x6f\x02\x00\x00\x00\x00\x01"+"\x5f\x04\xc0\x00\x02\x01"+"\x1fn\x1fp\x1fr\x1ff\x1fw"+
		"\x11\x02"+"\x0f"+"\x102"+"\x1fq"+"\x00\x00"+"\xf0\x01"+strings.Repeat("w", 15)+
		"\x00\x0f\x00\x00\x00\x00"+"\x1fw"), packed)

	text, err := json.Marshal(packed)
	require.NoError(t, err)
	var read PackedNICs
	require.NoError(t, json.Unmarshal(text, &read))
	assert.Equal(t, packed, read)
	assert.ErrorContains(t, json.Unmarshal([]byte(`"?"`), &read), "base64")
}

func TestPackedNICsThatAreCutShortKeepTheWholeOnes(t *testing.T) {
	first := HeldNIC{rail(), "ml/rail"}
	both := PackNICs(first, HeldNIC{rail(), strings.Repeat("n", 200)})
	for end := len(PackNICs(first)) + 1; end < len(both); end++ {
		nics := slices.Collect(both[:end].All())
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

func TestAnyNICsComeBackAndTheirSizeIsNotUnderrated(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string {
		return strings.Repeat("a", random.IntN(40)) + strings.Repeat("b", random.IntN(3)) + strings.Repeat("c", random.IntN(20))
	}
	for range 500 {
		nics := make([]HeldNIC, 1+random.IntN(9))
		for i := range nics {
			nic := withIPs([]string{"192.0.2.1", "2001:db8::1", "192.0.2.2"}[random.IntN(4):]...)
			nic.MAC, nic.Name, nic.PCIAddress, nic.Network = addr(byte(random.IntN(3))), text(), text(), text()
			nics[i] = nic
		}
		packed := PackNICs(nics...)
		require.Equal(t, nics, slices.Collect(packed.All()))

		event := Event{Name: JobHoldings, Job: &Job{ID: "j"}, Holdings: []Holding{{ID: "h", NICs: packed}}}
		empty, full := NewBatch(""), NewBatch("")
		empty.AddEvent(Event{Name: JobHoldings, Job: event.Job})
		full.AddEvent(event)
		var sizer plog.ProtoMarshaler
		require.GreaterOrEqual(t, event.Size(), sizer.LogsSize(full.Logs())-sizer.LogsSize(empty.Logs()))
	}
}

func TestMatchingGivesTheNICsWithAHeldMACOrPCIAddress(t *testing.T) {
	nic := func(name string, address byte, pci string) Interface {
		return Interface{Name: name, MAC: addr(address), PCIAddress: pci, Parent: strings.Repeat(name, 40)}
	}
	a, b, c := nic("a", 1, "0000:10:01.0"), nic("b", 2, "0000:10:01.1"), nic("c", 3, "")
	packed := PackNICs(HeldNIC{Interface: a}, HeldNIC{Interface: b}, HeldNIC{Interface: c})
	assert.Equal(t, []Interface{b, c}, packed.Matching([]HeldNIC{{Interface: nic("x", 3, "")}, {Interface: nic("y", 9, b.PCIAddress)}}))
	assert.Empty(t, packed.Matching([]HeldNIC{{}, {Interface: nic("x", 9, "")}}))
}
