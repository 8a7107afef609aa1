package lldp

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
)

const (
	header    = "\x01\x80\xc2\x00\x00\x0e" + "\x00\x1c\x73\x00\x00\x99"
	chassis   = "\x04\x00\x1c\x73\xee\xc0\x46"
	macPort   = "\x03\x02\x00\x00\x00\x00\x09"
	isBridge  = "\x00\x14\x00\x04"
	isStation = "\x00\x94\x00\x80"
)

func tlv(kind int, value string) string {
	return string(binary.BigEndian.AppendUint16(nil, uint16(kind<<9|len(value)))) + value
}

// build takes the ids with their subtypes.
func build(chassisID, portID string, ttl uint16, optional ...string) []byte {
	return []byte(header + "\x88\xcc" + tlv(tlvChassisID, chassisID) + tlv(tlvPortID, portID) +
		tlv(tlvTTL, string(binary.BigEndian.AppendUint16(nil, ttl))) + strings.Join(optional, "") + tlv(tlvEnd, ""))
}

func named(name string) string     { return tlv(tlvSystemName, name) }
func described(text string) string { return tlv(tlvPortDescription, text) }

func managedAt(address string) string {
	return tlv(tlvManagementAddress, string(rune(len(address)))+address+"\x02\x00\x00\x00\x01\x00")
}

// vendors has frames as each system sends them, by the switch and port that they name.
func vendors() map[string][]byte {
	return map[string][]byte{
		"eos.example.com:Ethernet3/2/1":       build(chassis, "\x05Ethernet3/2/1", 120, described("Po1:gpu-1:rail0"), named("eos.example.com")),
		"sonic:etp1":                          build(chassis, "\x07etp1", 120, described("Ethernet0"), named("sonic")),
		"cumulus:swp47":                       build(chassis, "\x05swp47", 120, described("swp47"), named("cumulus")),
		"nxos:Ethernet1/1":                    build(chassis, "\x07Ethernet1/1", 120, described("to gpu-1"), named("nxos")),
		"junos:xe-0/0/13.0":                   build(chassis, "\x07552", 120, described("xe-0/0/13.0"), named("junos")),
		"junos:552":                           build(chassis, "\x07552", 120, named("junos")),
		"alias:Gi0/1":                         build(chassis, "\x01uplink", 120, described("Gi0/1"), named("alias")),
		"dell:ethernet1/1/7:1":                build(chassis, "\x01ethernet1/1/7:1", 120, described("GPU servers"), named("dell")),
		"dell:ethernet1/1/7:2":                build(chassis, "\x01ethernet1/1/7:2", 120, described("gpu-1"), named("dell")),
		"cisco:GigabitEthernet0/7":            build(chassis, "\x01gpu-1", 120, described("GigabitEthernet0/7"), named("cisco")),
		"junos:553":                           build(chassis, "\x07553", 120, described("GPU servers"), named("junos")),
		"host:eth0":                           build(chassis, macPort, 120, described("eth0"), named("host")),
		"00:1c:73:ee:c0:46:02:00:00:00:00:09": build(chassis, macPort, 120),
		"192.0.2.7:ff00":                      build("\x05\x01\xc0\x00\x02\x07", "\x07\xff\x00", 120),
	}
}

func TestSwitchesAreNamedAsTheyNameThemselves(t *testing.T) {
	for want, sent := range vendors() {
		tagged := slices.Insert(slices.Clone(sent), len(header), 0x81, 0, 0, 7)
		for _, ethernet := range [][]byte{sent, tagged, sent[:len(sent)-2], append(slices.Clone(sent), make([]byte, 20)...)} {
			f, ok := parse(ethernet)
			require.True(t, ok, want)
			assert.Equal(t, want, f.String())
		}
	}
}

func TestRawValuesAreKept(t *testing.T) {
	f, ok := parse(build(chassis, "\x07552", 90, described("xe-0/0/13.0"), named("qfx"), tlv(tlvCapabilities, isBridge),
		managedAt("\x06\x00\x1c\x73\xee\xc0\x46"), managedAt("\x02\x20\x01\x0d\xb8"+strings.Repeat("\x00", 11)+"\x01"),
		managedAt("\x01\xc0\x00\x02\x07"), managedAt("\x01\xc0\x00\x02\x08")))
	require.True(t, ok)
	assert.Equal(t, frame{source: "00:1c:73:00:00:99", ttl: 90 * time.Second, Neighbor: interfacestate.Neighbor{
		Switch: "qfx", Port: "xe-0/0/13.0", ChassisID: "00:1c:73:ee:c0:46", ChassisIDSubtype: 4, PortID: "552", PortIDSubtype: 7,
		PortDescription: "xe-0/0/13.0", SystemName: "qfx", ManagementAddress: "192.0.2.7", Forwards: true,
	}}, f)
}

func TestABadOptionalTLVSpoilsOnlyItself(t *testing.T) {
	f, ok := parse(build(chassis, "\x05swp1\x00", 120, tlv(tlvManagementAddress, "\xff\x01"), tlv(tlvCapabilities, "\x01"),
		named(" leaf\r\n\x1b[2J\xff7\u202e "), described(strings.Repeat("é", 250)), "\xfe\xffcut short"))
	require.True(t, ok)
	assert.Equal(t, "leaf [2J 7:swp1", f.String())
	assert.Equal(t, strings.Repeat("é", maxText/2), f.PortDescription)
}

func TestAFrameNeedsItsLeadingTLVs(t *testing.T) {
	whole := build(chassis, "\x05swp1", 120)
	for size := range len(whole) - 2 {
		_, ok := parse(whole[:size])
		assert.False(t, ok, size)
	}
	for _, ethernet := range [][]byte{build(chassis, "\x05", 120), []byte(header + "\x08\x00" + string(whole[14:])), []byte(header + "\x88\xcc" + string(whole[23:]))} {
		_, ok := parse(ethernet)
		assert.False(t, ok, "%q", ethernet)
	}
}

func FuzzParse(f *testing.F) {
	for _, ethernet := range vendors() {
		f.Add(ethernet)
	}
	f.Add(build(chassis, macPort, 1, tlv(tlvCapabilities, isStation), managedAt("\x01\xc0\x00\x02\x07")))
	f.Fuzz(func(t *testing.T, ethernet []byte) {
		got, ok := parse(ethernet)
		if !ok {
			return
		}
		require.NotEmpty(t, got.Switch)
		require.NotEmpty(t, got.Port)
		for _, text := range []string{got.Switch, got.Port, got.ChassisID, got.PortID, got.PortDescription, got.SystemName, got.ManagementAddress} {
			require.True(t, len(text) <= maxText && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl), "%q", text)
		}
	})
}

func TestGopacketReadsTheSame(t *testing.T) {
	for name, ethernet := range vendors() {
		ours, _ := parse(ethernet)
		theirs := gopacket.NewPacket(ethernet, layers.LayerTypeEthernet, gopacket.Default)
		require.Nil(t, theirs.ErrorLayer(), name)
		ids := theirs.Layer(layers.LayerTypeLinkLayerDiscovery).(*layers.LinkLayerDiscovery)
		info := theirs.Layer(layers.LayerTypeLinkLayerDiscoveryInfo).(*layers.LinkLayerDiscoveryInfo)
		assert.Equal(t, []any{int(ids.ChassisID.Subtype), int(ids.PortID.Subtype), time.Duration(ids.TTL) * time.Second, info.SysName, info.PortDescription},
			[]any{ours.ChassisIDSubtype, ours.PortIDSubtype, ours.ttl, ours.SystemName, ours.PortDescription}, name)
	}
}
