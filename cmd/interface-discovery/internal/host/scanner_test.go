package host

import (
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/test/fakesysfs"
)

type (
	nic   = interfacestate.NIC
	iface = interfacestate.Interface
)

const (
	pfPCI, vf0PCI, vf1PCI, vf2PCI = "0000:3b:00.0", "0000:3b:00.2", "0000:3b:00.3", "0000:3b:00.4"

	pfMAC, mac1, mac2, mac3 = "02:00:00:00:13:00", "02:00:00:00:13:01", "02:00:00:00:13:02", "02:00:00:00:13:03"

	infiniBandAddress = "00:00:01:00:fe:80:00:00:00:00:00:00:02:00:00:ff:fe:00:07:01"
)

var rail0 = nic{Name: "rail0", MAC: pfMAC, PCIAddress: pfPCI}

type fakeLinks struct {
	byName map[string]link
	err    error
}

func (f *fakeLinks) links() (map[string]link, error) { return f.byName, f.err }

func withIPs(address string, texts ...string) link {
	link := link{address: address}
	for _, text := range texts {
		link.ips = append(link.ips, netip.MustParseAddr(text))
	}
	return link
}

// withAdminMACs is the link of rail0. An empty text stands for the zero address.
func withAdminMACs(texts ...string) map[string]link {
	adminMACs := map[int]mac.Addr{}
	for index, text := range texts {
		adminMACs[index], _ = mac.Parse(text)
	}
	return map[string]link{"rail0": {address: pfMAC, adminMACs: adminMACs}}
}

func scannerOf(tree *fakesysfs.Tree, source linkSource) *Scanner {
	scanner := NewScanner(tree.Root, slog.New(slog.DiscardHandler))
	scanner.source = source
	return scanner
}

func scan(t *testing.T, scanner *Scanner) Inventory {
	t.Helper()
	inventory, err := scanner.Scan()
	require.NoError(t, err)
	return inventory
}

func TestScan(t *testing.T) {
	for name, test := range map[string]struct {
		build func(tree *fakesysfs.Tree)
		links map[string]link
		want  Inventory
	}{
		"a cold start with VFs in pods": {
			build: func(tree *fakesysfs.Tree) {
				pf := tree.PCI(pfPCI)
				pf.Set("sriov_totalvfs", "8")
				pf.Netdev("rail0", pfMAC)
				pf.VF(0, vf0PCI)
				pf.VF(1, vf1PCI).RDMA("mlx5_3")
				pf.VF(2, vf2PCI).RDMA("mlx5_4").Netdev("eth2", mac3)
			},
			links: withAdminMACs("", mac1, mac2),
			want: Inventory{
				Interfaces: []iface{{NIC: rail0, TotalVFs: 8, NumVFs: 3, VFs: []nic{
					{PCIAddress: vf0PCI},
					{Name: "rail0v1", MAC: mac1, PCIAddress: vf1PCI, RDMADevice: "mlx5_3"},
					{Name: "eth2", MAC: mac3, PCIAddress: vf2PCI, RDMADevice: "mlx5_4"},
				}}},
				Omissions: []Omission{{vf0PCI, reasonUnknownVF}},
			},
		},
		"bond members, with an IP on a VLAN above the bond": {
			build: func(tree *fakesysfs.Tree) {
				bond := tree.Virtual("bond0", mac1, "bond")
				bond.Under(tree.Virtual("bond0.7", mac1, "vlan"))
				tree.PCI(pfPCI).Netdev("rail0", mac1).Join(bond, mac1)
				tree.PCI("0000:3b:00.1").Netdev("rail1", mac1).Join(bond, mac2)
			},
			links: map[string]link{"bond0.7": withIPs(mac1, "192.0.2.7")},
			want: Inventory{Interfaces: []iface{
				{NIC: nic{Name: "rail0", MAC: mac1, PCIAddress: pfPCI}, Bond: "bond0"},
				{NIC: nic{Name: "rail1", MAC: mac2, PCIAddress: "0000:3b:00.1"}, Bond: "bond0"},
				{NIC: nic{Name: "bond0", MAC: mac1, IP: "192.0.2.7"}},
			}},
		},
		"representors on the PF's device, which sort first": {
			build: func(tree *fakesysfs.Tree) {
				pf := tree.PCI(pfPCI)
				for name, portName := range map[string]string{"eth7": "pf0vf0", "eth8": "c1pf0sf12", "eth9": "pf0", "old": "3"} {
					pf.Netdev(name, mac2).Set("phys_port_name", portName)
				}
				pf.Netdev("rail0", pfMAC).Set("phys_port_name", "p0")
				pf.VF(0, vf0PCI).Netdev("eth2", mac1)
			},
			want: Inventory{
				Interfaces: []iface{{NIC: rail0, NumVFs: 1, VFs: []nic{{Name: "eth2", MAC: mac1, PCIAddress: vf0PCI}}}},
				Omissions: []Omission{
					{"eth7", reasonRepresentor}, {"eth8", reasonRepresentor}, {"eth9", reasonRepresentor}, {"old", reasonRepresentor},
				},
			},
		},
		"a BMC's USB NIC, under any name": {
			build: func(tree *fakesysfs.Tree) {
				controller := tree.PCI("0000:00:14.0")
				controller.Child("usb", "1-1:1.0").Netdev("usb0", "02:00:00:00:16:01")
				controller.Child("usb", "1-2:1.0").Netdev("eth0", "02:00:00:00:16:01")
			},
			want: Inventory{Omissions: []Omission{{"eth0", reasonUSB}, {"usb0", reasonUSB}}},
		},
		"InfiniBand, whose VFs' addresses netlink shortens": {
			build: func(tree *fakesysfs.Tree) {
				pf := tree.PCI(pfPCI)
				pf.Netdev("ib0", infiniBandAddress)
				pf.VF(0, vf0PCI).Netdev("ib1", fakesysfs.IPoIBAddress(0x020000fffe000702))
				pf.VF(1, vf1PCI)
			},
			links: map[string]link{"ib0": {address: infiniBandAddress, adminMACs: map[int]mac.Addr{1: {0, 0, 1, 0, 0xfe, 0x80}}}},
			want: Inventory{Interfaces: []iface{{NIC: nic{Name: "ib0", PortGUID: "0x020000fffe000701", PCIAddress: pfPCI}, NumVFs: 2, VFs: []nic{
				{Name: "ib1", PortGUID: "0x020000fffe000702", PCIAddress: vf0PCI}, {PCIAddress: vf1PCI},
			}}}},
		},
		"a virtual machine with virtio, a passed VF and a NIC on another bus": {
			build: func(tree *fakesysfs.Tree) {
				tree.PCI("0000:00:03.0").Child("virtio", "virtio0").Netdev("eth0", mac1)
				tree.PCI(vf0PCI).Netdev("eth1", mac2)
				tree.PCI("0000:00:04.0").Child("vmbus", "f8615163").Netdev("eth2", mac3)
			},
			want: Inventory{Interfaces: []iface{
				{NIC: nic{Name: "eth0", MAC: mac1, PCIAddress: "0000:00:03.0"}},
				{NIC: nic{Name: "eth1", MAC: mac2, PCIAddress: vf0PCI}},
				{NIC: nic{Name: "eth2", MAC: mac3}},
			}},
		},
		"two ports of one device, whose VFs are listed once and by number": {
			build: func(tree *fakesysfs.Tree) {
				pf := tree.PCI(pfPCI)
				pf.Netdev("rail0", pfMAC)
				pf.Netdev("rail1", mac3)
				pf.VF(10, vf1PCI).Netdev("a", mac1)
				pf.VF(2, vf0PCI).Netdev("b", mac2)
			},
			want: Inventory{Interfaces: []iface{
				{NIC: rail0, NumVFs: 2, VFs: []nic{{Name: "b", MAC: mac2, PCIAddress: vf0PCI}, {Name: "a", MAC: mac1, PCIAddress: vf1PCI}}},
				{NIC: nic{Name: "rail1", MAC: mac3, PCIAddress: pfPCI}},
			}},
		},
		"IPs of the port and its bridge, but not of a macvlan": {
			build: func(tree *fakesysfs.Tree) {
				port := tree.PCI(pfPCI).Netdev("rail0", pfMAC)
				port.Under(tree.Virtual("br0", pfMAC, "bridge"))
				port.Under(tree.Virtual("macvlan0", mac1, ""))
			},
			links: map[string]link{
				"rail0": withIPs(pfMAC, "2001:db8::1", "192.0.2.9"), "br0": withIPs(pfMAC, "192.0.2.1"), "macvlan0": withIPs(mac1, "192.0.2.5"),
			},
			want: Inventory{Interfaces: []iface{{NIC: nic{
				Name: "rail0", MAC: pfMAC, PCIAddress: pfPCI, IP: "192.0.2.9", IPs: []string{"192.0.2.1", "192.0.2.9", "2001:db8::1"},
			}}}},
		},
		"a link of the same name in another network namespace": {
			build: func(tree *fakesysfs.Tree) { tree.PCI(pfPCI).Netdev("rail0", pfMAC) },
			links: map[string]link{"rail0": withIPs(mac1, "192.0.2.1")},
			want:  Inventory{Interfaces: []iface{{NIC: rail0}}},
		},
		"no usable MAC": {
			build: func(tree *fakesysfs.Tree) { tree.PCI(pfPCI).Netdev("rail0", "00:00:00:00:00:00") },
			want:  Inventory{Omissions: []Omission{{"rail0", reasonNoMAC}}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			tree := fakesysfs.New(t)
			test.build(tree)
			assert.Equal(t, test.want, scan(t, scannerOf(tree, &fakeLinks{byName: test.links})))
		})
	}
}

// oneVF gives a tree in which rail0 has the VF eth2, on the host.
func oneVF(t *testing.T) (*fakesysfs.Tree, fakesysfs.Netdev) {
	t.Helper()
	tree := fakesysfs.New(t)
	pf := tree.PCI(pfPCI)
	pf.Netdev("rail0", pfMAC)
	return tree, pf.VF(0, vf0PCI).Netdev("eth2", mac1)
}

func TestVFKeepsItsDetailsInAPod(t *testing.T) {
	tree, vf := oneVF(t)
	source := &fakeLinks{byName: map[string]link{"eth2": withIPs(mac1, "192.0.2.1")}}
	scanner := scannerOf(tree, source)
	before := scan(t, scanner)

	vf.MoveToPod()
	source.byName = withAdminMACs("")
	assert.Equal(t, before, scan(t, scanner))

	restarted := scannerOf(tree, source)
	require.Empty(t, scan(t, restarted).Interfaces[0].VFs[0].MAC)
	restarted.Restore(before.Interfaces)
	assert.Equal(t, before, scan(t, restarted))

	source.byName = withAdminMACs(mac2)
	assert.Equal(t, []nic{{Name: "eth2", MAC: mac2, IP: "192.0.2.1", PCIAddress: vf0PCI}}, scan(t, scanner).Interfaces[0].VFs)
}

func TestRecallYieldsToWhatWasSeenAndRefusesBadMACs(t *testing.T) {
	tree, vf := oneVF(t)
	scanner := scannerOf(tree, noLinks{})
	seen := scan(t, scanner)
	vf.MoveToPod()
	scanner.Restore([]iface{{NIC: rail0, VFs: []nic{{Name: "older", MAC: mac2, PCIAddress: vf0PCI}}}})
	assert.Equal(t, seen, scan(t, scanner))

	scanner = scannerOf(tree, noLinks{})
	scanner.Restore([]iface{{NIC: rail0, VFs: []nic{{Name: "ib1", MAC: infiniBandAddress, PCIAddress: vf0PCI}}}})
	assert.Equal(t, []nic{{PCIAddress: vf0PCI}}, scan(t, scanner).Interfaces[0].VFs)
}

func TestVFIsForgottenOnceItsPFNoLongerListsIt(t *testing.T) {
	tree, vf := oneVF(t)
	scanner := scannerOf(tree, noLinks{})
	scan(t, scanner)
	vf.MoveToPod()
	link, aside := filepath.Join(tree.Root, "class/net/rail0/device/virtfn0"), filepath.Join(tree.Root, "aside")
	require.NoError(t, os.Rename(link, aside))
	require.Empty(t, scan(t, scanner).Interfaces[0].VFs)
	require.NoError(t, os.Rename(aside, link))
	assert.Equal(t, []nic{{PCIAddress: vf0PCI}}, scan(t, scanner).Interfaces[0].VFs)
}

func TestNetlinkFailureLosesNothingAndWarnsOnce(t *testing.T) {
	tree, _ := oneVF(t)
	source := &fakeLinks{byName: map[string]link{"rail0": withIPs(pfMAC, "192.0.2.1")}}
	scanner := scannerOf(tree, source)
	var log strings.Builder
	scanner.logger = slog.New(slog.NewTextHandler(&log, nil))
	before := scan(t, scanner)
	require.Equal(t, "192.0.2.1", before.Interfaces[0].IP)

	source.byName, source.err = nil, errors.New("message too long")
	assert.Equal(t, before, scan(t, scanner))
	assert.Equal(t, before, scan(t, scanner))
	assert.Equal(t, 1, strings.Count(log.String(), "message too long"))
}

func TestAPFThatAPodTakesStaysWhileItsDeviceDoes(t *testing.T) {
	tree := fakesysfs.New(t)
	device := tree.PCI(pfPCI)
	taken := device.Netdev("rail0", pfMAC)
	device.VF(0, vf0PCI).Netdev("vf0", mac1)
	tree.PCI("0000:5e:00.0").Netdev("rail1", mac2)
	scanner := scannerOf(tree, noLinks{})
	before := scan(t, scanner).Interfaces
	require.Len(t, before, 2)

	taken.MoveToPod()
	assert.Equal(t, before, scan(t, scanner).Interfaces)
	restarted := scannerOf(tree, noLinks{})
	restarted.Restore(before)
	assert.Equal(t, before, scan(t, restarted).Interfaces)

	back := device.Netdev("rail9", mac3)
	assert.Equal(t, []string{"rail1", "rail9"}, namesOf(scan(t, scanner)))
	back.MoveToPod()
	device.Unplug()
	assert.Equal(t, []string{"rail1", "vf0"}, namesOf(scan(t, scanner)))
}

func namesOf(inventory Inventory) (names []string) {
	for _, pf := range inventory.Interfaces {
		names = append(names, pf.Name)
	}
	return names
}

func TestASubfunctionIsUnderItsPFAndStaysThereInAPod(t *testing.T) {
	tree := fakesysfs.New(t)
	pf := tree.PCI(pfPCI)
	pf.Netdev("rail0", pfMAC).Set("operstate", "up")
	device := pf.Child("auxiliary", "mlx5_core.sf.2").RDMA("mlx5_2")
	device.Set("sfnum", "88")
	subfunction := device.Netdev("rail0s88", mac1)
	scanner := scannerOf(tree, &fakeLinks{})
	want := []iface{{NIC: rail0, Link: "up", VFs: []nic{{Name: "rail0s88", MAC: mac1, RDMADevice: "mlx5_2"}}}}
	assert.Equal(t, want, scan(t, scanner).Interfaces)
	assert.Equal(t, []PhysicalPort{{Name: "rail0", Device: "devices/pci0000:00/0000:3b:00.0"}}, scanner.PhysicalPorts())

	subfunction.MoveToPod()
	assert.Equal(t, want, scan(t, scanner).Interfaces)
	device.Unplug()
	assert.Empty(t, scan(t, scanner).Interfaces[0].VFs)
}

func TestASubfunctionInAPodOutlastsARestart(t *testing.T) {
	for name, test := range map[string]struct {
		rdma, oneGoes bool
		want          []string
	}{
		"by its RDMA device":            {rdma: true, want: []string{"sf0", "sf1", "sf2"}},
		"by that when another has gone": {rdma: true, oneGoes: true, want: []string{"sf1", "sf2"}},
		"by its place":                  {want: []string{"sf0", "sf1", "sf2"}},
		"not by a guess":                {oneGoes: true, want: []string{"sf1"}},
	} {
		t.Run(name, func(t *testing.T) {
			tree := fakesysfs.New(t)
			pf := tree.PCI(pfPCI)
			pf.Netdev("rail0", pfMAC)
			var unplug, moveToPod []func()
			for i, address := range []string{mac1, mac2, mac3} {
				device := pf.Child("auxiliary", fmt.Sprint("mlx5_core.sf.", i))
				if device.Set("sfnum", fmt.Sprint(i)); test.rdma {
					device.RDMA(fmt.Sprint("mlx5_", i))
				}
				unplug, moveToPod = append(unplug, device.Unplug), append(moveToPod, device.Netdev(fmt.Sprint("sf", i), address).MoveToPod)
			}
			earlier := scan(t, scannerOf(tree, &fakeLinks{})).Interfaces
			moveToPod[0]()
			if moveToPod[2](); test.oneGoes {
				unplug[0]()
			}

			scanner := scannerOf(tree, &fakeLinks{})
			scan(t, scanner)
			scanner.Restore(earlier)
			want := slices.DeleteFunc(earlier[0].VFs, func(sf nic) bool { return !slices.Contains(test.want, sf.Name) })
			assert.Equal(t, want, scan(t, scanner).Interfaces[0].VFs)
		})
	}
}

func TestASyntheticNICAndItsAcceleratorAreOneNIC(t *testing.T) {
	tree := fakesysfs.New(t)
	synthetic := tree.PCI("0000:00:00.0").Child("vmbus", "000d3a4e-0000").Netdev("eth0", mac1)
	synthetic.Set("operstate", "down")
	tree.PCI(pfPCI).Netdev("enP1s1", mac1).SetMaster(synthetic)
	assert.Equal(t, Inventory{
		Interfaces: []iface{{NIC: nic{Name: "eth0", MAC: mac1}, Link: "down"}}, Omissions: []Omission{{"enP1s1", reasonAccelerator}},
	}, scan(t, scannerOf(tree, &fakeLinks{})))
}

func TestACarrierShowsTheLinkOfADriverThatGivesNoState(t *testing.T) {
	tree := fakesysfs.New(t)
	netdev := tree.PCI(pfPCI).Netdev("rail0", pfMAC)
	netdev.Set("operstate", "unknown")
	netdev.Set("carrier", "1")
	assert.Equal(t, []iface{{NIC: rail0, Link: "up"}}, scan(t, scannerOf(tree, &fakeLinks{})).Interfaces)
}
