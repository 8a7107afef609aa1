package nics

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const clusterEntry = `{"name":"cluster","interface":"eth0","mac":"02:00:00:00:00:ee","default":true}`

func entry(network, ifName string, last byte) string {
	return fmt.Sprintf(`{"name":%q,"interface":%q,"mac":"02:00:00:00:00:%02X"}`, network, ifName, last)
}

func list(entries ...string) string { return "[" + strings.Join(entries, ",") + "]" }

func macs(lasts ...byte) mac.Set {
	var addrs []mac.Addr
	for _, last := range lasts {
		addrs = append(addrs, mac.Addr{2, 0, 0, 0, 0, last})
	}
	return mac.NewSet(addrs...)
}

type multusCase struct {
	excluded                bool
	reader                  Reader
	status, legacy, request string
	want                    mac.Set
	unresolved, nonEthernet int16
	// named counts those of unresolved and nonEthernet that have a GUID or a PCI address.
	named          int16
	defaultNetwork string
	accelerator    bool
	skipped        SkipCounts
}

func multusCases() map[string]multusCase {
	rails := list(clusterEntry, entry("ml/rail-a", "net1", 1), entry("ml/rail-b", "net2", 2), entry("infra/storage", "net3", 3))
	return map[string]multusCase{
		"interface names are the user's choice, and the default entry may be bare": {
			status: list(`{"name":"","ips":["192.0.2.4"],"default":true}`, entry("ml/rail-a", "roce0", 1), entry("ml/rail-b", "rdma0", 2)),
			want:   macs(1, 2),
		},
		"both keys":                   {status: list(entry("ml/a", "net1", 1)), legacy: list(entry("ml/a", "net1", 1)), want: macs(1)},
		"the legacy key alone":        {legacy: list(clusterEntry, entry("ml/a", "net1", 1)), want: macs(1)},
		"the legacy key never beats":  {status: "[]", legacy: list(entry("ml/a", "net1", 1))},
		"a userspace driver's NIC":    {status: list(clusterEntry, `{"name":"ml/a","interface":"net1","device-info":{"type":"pci","pci":{"pci-address":"0000:3b:00.2"}}}`), unresolved: 1, named: 1},
		"a request with no entry":     {status: list(clusterEntry), request: "rail-a", unresolved: 1},
		"one network asked for twice": {status: list(entry("rail", "a", 1)), request: " ml/rail@a, rail@b ,", want: macs(1), unresolved: 1},
		"requests in JSON":            {status: rails, request: `[{"name":"rail-a"},{"name":"storage","namespace":"infra"},{"name":"x"}]`, want: macs(1, 2, 3), unresolved: 1},
		"several entries of one attachment": {
			status: list(clusterEntry, entry("ml/multi", "net1-0", 1), entry("ml/multi", "net1-1", 2)), request: "multi", want: macs(1, 2),
		},
		"one MAC in two entries": {status: list(entry("ml/a", "net1", 1), entry("ml/bond", "bond0", 1)), want: macs(1)},
		"InfiniBand has no MAC and is not waited for": {
			status: list(`{"name":"ml/ib","interface":"ib0","mac":"00:00:01:00:fe:80:00:00:00:00:00:00:02:00:00:ff:fe:00:07:01"}`), request: "ib",
			nonEthernet: 1, named: 1,
		},
		"nor is one whose GUID is not assigned": {
			status:      list(`{"name":"ml/ib","interface":"ib0","mac":"00:00:01:00:fe:80:00:00:00:00:00:00:00:00:00:00:00:00:00:00"}`),
			nonEthernet: 1, skipped: SkipCounts{NonEthernetMAC: 1},
		},
		"a user-defined primary network": {
			status: list(entry("ovn-kubernetes", "eth0", 1), `{"name":"ovn-kubernetes","interface":"ovn-udn1","mac":"02:00:00:00:00:02","default":true}`, entry("ovn-kubernetes", "x", 3)),
		},
		"a default network with RDMA": {
			status: list(`{"name":"ml/u","interface":"eth0","mac":"02:00:00:00:00:01","default":true,"device-info":{"pci":{"rdma-device":"mlx5_0"}}}`), want: macs(1),
		},
		"an underlay that the pod chose":   {status: list(clusterEntry), defaultNetwork: "infra/roce-macvlan", accelerator: true, want: macs(0xee)},
		"but not without an accelerator":   {status: list(clusterEntry), defaultNetwork: "infra/macvlan"},
		"nor the cluster's own default":    {status: list(clusterEntry), accelerator: true},
		"a plugin that makes no interface": {status: list(clusterEntry, `{"name":"ml/redirect","dns":{}}`), request: "redirect"},
		"a mesh without an entry":          {status: list(clusterEntry, entry("ml/a", "net1", 1)), request: "a, default/istio-cni", want: macs(1)},
		"include by name":                  {reader: Reader{Include: []string{"rail-*"}}, status: rails, request: "other", want: macs(1, 2), excluded: true},
		"include overrides the default":    {reader: Reader{Include: []string{"cluster"}}, status: rails, want: macs(0xee)},
		"exclude by namespace":             {reader: Reader{Exclude: []string{"infra/*"}}, status: rails, request: "infra/gone", want: macs(1, 2), excluded: true},
		"exclude beats include":            {reader: Reader{Include: []string{"rail-*"}, Exclude: []string{"ml/rail-b"}}, status: rails, want: macs(1)},

		"cut short":  {status: rails[:40], request: "rail-a,rail-b", unresolved: 2, skipped: SkipCounts{MalformedAnnotation: 1}},
		"not a list": {status: `{"name":"a"}`, unresolved: 1, skipped: SkipCounts{MalformedAnnotation: 1}},
		"null":       {status: "null"},
		"wrong types spoil one value each": {
			status: list(`null`, `{"name":7,"interface":[],"mac":"02:00:00:00:00:01","default":"no","ips":{},"device-info":3}`,
				`{"name":"a","mac":12}`, `{"name":"b","mac":"00:00:00:00:00:00"}`, entry("c", "net1", 2)),
			want: macs(1, 2), unresolved: 2, skipped: SkipCounts{MalformedAnnotation: 1, InvalidMAC: 2},
		},
		"a broken request spoils no NIC": {status: rails, request: `[{"name":`, want: macs(1, 2, 3), skipped: SkipCounts{MalformedAnnotation: 1}},
	}
}

func (c multusCase) annotations() map[string]string {
	annotations := map[string]string{}
	for key, value := range map[string]string{statusAnnotation: c.status, legacyStatusAnnotation: c.legacy, requestAnnotation: c.request, defaultAnnotation: c.defaultNetwork} {
		if value != "" {
			annotations[key] = value
		}
	}
	return annotations
}

func TestMultus(t *testing.T) {
	for name, c := range multusCases() {
		t.Run(name, func(t *testing.T) {
			got, skipped := c.reader.Multus("ml", c.annotations(), c.accelerator)
			assert.Equal(t, Attachments{
				MACs: c.want, Unresolved: c.unresolved, NonEthernet: c.nonEthernet, Unaddressed: c.unresolved + c.nonEthernet - c.named,
				Excluded: c.excluded, Reported: got.Reported, NICs: got.NICs,
			}, got)
			var detailed mac.Set
			for _, nic := range got.Details() {
				detailed = append(detailed, nic.MAC)
			}
			assert.Equal(t, c.want, detailed)
			assert.Equal(t, c.skipped, skipped)
		})
	}
}

func TestDeepNestingSpoilsOnlyItsValue(t *testing.T) {
	const depth = 128 << 10
	deep := `{"name":"ml/a","mac":"02:00:00:00:00:01","ips":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "}"
	got, _ := (&Reader{}).Multus("ml", map[string]string{statusAnnotation: list(deep, entry("ml/b", "net2", 2))}, false)
	assert.Equal(t, macs(1, 2), got.MACs)

	got, skipped := (&Reader{}).Multus("ml", map[string]string{statusAnnotation: strings.Repeat("[", 2*depth)}, false)
	assert.Empty(t, got.MACs)
	assert.Equal(t, SkipCounts{MalformedAnnotation: 1}, skipped)
}

func TestAPodHasAtMostMaxPerPod(t *testing.T) {
	entries := make([]string, MaxPerPod+3)
	for i := range entries {
		entries[i] = fmt.Sprintf(`{"name":"a","mac":"02:00:00:00:%02x:%02x"}`, i>>8+1, i&255)
	}
	got, skipped := (&Reader{}).Multus("ml", map[string]string{statusAnnotation: list(entries...)}, false)
	assert.Len(t, got.MACs, MaxPerPod)
	assert.Equal(t, SkipCounts{TooManyNICs: 3}, skipped)
}

func detailed(rail int) string {
	return fmt.Sprintf(`{"name":"ml/rail-%[1]d","interface":"net%[1]d","ips":["192.0.2.%[1]d","fe80::1","junk"],"mac":"02:00:00:00:00:0%[1]d","mtu":9000,"dns":{},
"device-info":{"type":"pci","version":"1.1.0","pci":{"pci-address":"0000:3b:00.%[1]d","pf-pci-address":"0000:3b:00.0","rdma-device":"mlx5_%[1]d"}}}`, rail)
}

func TestDetailsMergeByMAC(t *testing.T) {
	multus, _ := (&Reader{}).Multus("ml", map[string]string{statusAnnotation: list(clusterEntry, detailed(2))}, false)
	claim := Attachments{MACs: macs(1, 2), Unresolved: 1, NICs: record.PackNICs(
		record.HeldNIC{Interface: record.Interface{Name: "rail0", MAC: macs(1)[0]}},
		record.HeldNIC{Interface: record.Interface{Name: "rail1", MAC: macs(2)[0]}},
	)}
	assert.Equal(t, Attachments{MACs: macs(1, 2), Unresolved: 1, NICs: record.PackNICs(
		record.HeldNIC{Interface: record.Interface{Name: "rail0", MAC: macs(1)[0]}},
		record.HeldNIC{Network: "ml/rail-2", Interface: record.Interface{
			Name: "net2", MAC: macs(2)[0], IPs: []netip.Addr{netip.MustParseAddr("192.0.2.2")}, PCIAddress: "0000:3b:00.2", RDMADevice: "mlx5_2",
		}},
	)}, multus.Merge(claim))
}

func TestANICWithOnlyAPCIAddressIsHeldThoughUnresolved(t *testing.T) {
	status := list(entry("ml/a", "net1", 1), `{"name":"ml/dpdk","interface":"net2","device-info":{"pci":{"pci-address":"0000:3b:00.2"}}}`)
	got, _ := (&Reader{}).Multus("ml", map[string]string{statusAnnotation: status, requestAnnotation: "a, dpdk, late"}, false)
	assert.Equal(t, record.PackNICs(
		record.HeldNIC{Interface: record.Interface{Name: "net2", PCIAddress: "0000:3b:00.2"}, Network: "ml/dpdk"},
		record.HeldNIC{Interface: record.Interface{Name: "net1", MAC: macs(1)[0]}, Network: "ml/a"},
	), got.NICs)
	assert.EqualValues(t, 2, got.Unresolved)
	assert.EqualValues(t, 1, got.Unaddressed)
}

func TestTheGUIDThatAPodAsksForGoesToTheEntryOfThatRequest(t *testing.T) {
	vf := func(function int) string {
		return fmt.Sprintf(`{"name":"ml/ib","interface":"net%[1]d","device-info":{"pci":{"pci-address":"0000:3b:00.%[1]d","rdma-device":"mlx5_%[1]d"}}}`, function)
	}
	got, _ := (&Reader{}).Multus("ml", map[string]string{
		statusAnnotation:  list(clusterEntry, vf(1), vf(2), vf(3)),
		requestAnnotation: `[{"name":"ib","infiniband-guid":"02:00:00:00:00:00:00:09"},{"name":"ib"},{"name":"ib","cni-args":{"guid":"02:00:00:00:00:00:00:07"}}]`,
	}, false)
	guids := map[string]string{}
	for nic := range got.NICs.All() {
		guids[nic.PCIAddress] = nic.Address()
	}
	assert.Equal(t, map[string]string{"0000:3b:00.1": "0x0200000000000009", "0000:3b:00.2": "", "0000:3b:00.3": "0x0200000000000007"}, guids)
	assert.Equal(t, Attachments{NICs: got.NICs, NonEthernet: 3, Reported: true}, got)

	erased, _ := (&Reader{}).Multus("ml", map[string]string{requestAnnotation: "ib,ib,ib"}, false)
	assert.Equal(t, got, erased.CarryOver(got, true))
}

func FuzzMultus(f *testing.F) {
	for _, c := range multusCases() {
		f.Add(c.status, c.request)
	}
	f.Add(list(detailed(1)), "rail-1")
	f.Fuzz(func(t *testing.T, status, request string) {
		annotations := map[string]string{statusAnnotation: status, requestAnnotation: request}
		got, _ := (&Reader{}).Multus("ml", annotations, false)
		require.LessOrEqual(t, len(got.MACs), MaxPerPod)
		require.Equal(t, mac.NewSet(got.MACs...), got.MACs)
		details := got.Details()
		require.Len(t, details, len(got.MACs))
		for i, addr := range got.MACs {
			_, err := mac.FromBytes(addr[:])
			require.NoError(t, err)
			require.Equal(t, addr, details[i].MAC)
		}
	})
}

func BenchmarkMultus(b *testing.B) {
	entries, requests := []string{clusterEntry}, []string{}
	for rail := 1; rail <= 8; rail++ {
		entries, requests = append(entries, detailed(rail)), append(requests, fmt.Sprint("rail-", rail))
	}
	annotations := map[string]string{statusAnnotation: list(entries...), requestAnnotation: strings.Join(requests, ",")}
	b.ReportAllocs()
	for b.Loop() {
		if got, _ := (&Reader{}).Multus("ml", annotations, false); len(got.MACs) != 8 {
			b.Fatal(got)
		}
	}
}
