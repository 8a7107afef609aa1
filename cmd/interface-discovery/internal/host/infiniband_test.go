package host

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fabricjobs/otelcol-cloudvision/test/fakesysfs"
)

const portGUID, portGUIDText = 0xb83fd20300a1b2c1, "0xb83fd20300a1b2c1"

func TestInfiniBandPorts(t *testing.T) {
	port := func(name, link string) []iface {
		return []iface{{NIC: nic{Name: name, PortGUID: portGUIDText, PCIAddress: pfPCI, RDMADevice: "mlx5_0"}, Link: link}}
	}
	for name, test := range map[string]struct {
		change func(*fakesysfs.Tree, fakesysfs.Device, fakesysfs.RDMAPort)
		want   Inventory
	}{
		"without an interface": {func(*fakesysfs.Tree, fakesysfs.Device, fakesysfs.RDMAPort) {}, Inventory{Interfaces: port("mlx5_0", "up")}},
		"with an interface that is down, and one for a partition": {func(_ *fakesysfs.Tree, device fakesysfs.Device, _ fakesysfs.RDMAPort) {
			device.Netdev("ib0", fakesysfs.IPoIBAddress(portGUID)).Link("down")
			device.Netdev("a.8001", fakesysfs.IPoIBAddress(portGUID)).Set("parent", "ib0")
		}, Inventory{Interfaces: port("ib0", "up")}},
		"without a subnet manager": {func(_ *fakesysfs.Tree, _ fakesysfs.Device, rdma fakesysfs.RDMAPort) {
			rdma.Set("state", "2: INIT")
		}, Inventory{Interfaces: port("mlx5_0", "down")}},
		"beside one with a bad GID, and one for RoCE": {func(tree *fakesysfs.Tree, _ fakesysfs.Device, _ fakesysfs.RDMAPort) {
			tree.PCI("0000:5e:00.0").InfiniBand("mlx5_1", 7).Set("gids/0", "N/A")
			tree.PCI("0000:5f:00.0").InfiniBand("mlx5_2", 8).Set("link_layer", "Ethernet")
		}, Inventory{Interfaces: port("mlx5_0", "up"), Omissions: []Omission{{"mlx5_1", ReasonNoGUID}}}},
		"beside one that manages NVLink": {func(tree *fakesysfs.Tree, _ fakesysfs.Device, _ fakesysfs.RDMAPort) {
			manager := tree.PCI("0000:05:00.0")
			manager.Set("vpd", "\x82\x20\x00ConnectX7 mezz\x90VA\x10MLX:SMDL=SW_MNG\x78")
			manager.InfiniBand("mlx5_1", 7)
			manager.Netdev("ibp5s0f0", fakesysfs.IPoIBAddress(7))
		}, Inventory{Interfaces: port("mlx5_0", "up"), Omissions: []Omission{{"ibp5s0f0", reasonNVLink}}}},
	} {
		t.Run(name, func(t *testing.T) {
			tree := fakesysfs.New(t)
			device := tree.PCI(pfPCI)
			test.change(tree, device, device.InfiniBand("mlx5_0", portGUID))
			assert.Equal(t, test.want, scan(t, scannerOf(tree, noLinks{})))
		})
	}
}

func TestAnInfiniBandPortKeepsItsNameInAPod(t *testing.T) {
	tree := fakesysfs.New(t)
	device := tree.PCI(pfPCI)
	rdma, netdev := device.InfiniBand("mlx5_0", portGUID), device.Netdev("ib0", fakesysfs.IPoIBAddress(portGUID))
	scanner := scannerOf(tree, noLinks{})
	want := scan(t, scanner).Interfaces
	for _, take := range []func(){netdev.MoveToPod, func() { rdma.MoveToPod(); want[0].Link = "" }} {
		take()
		assert.Equal(t, want, scan(t, scanner).Interfaces)
		restarted := scannerOf(tree, noLinks{})
		scan(t, restarted)
		restarted.Restore(want)
		assert.Equal(t, want, scan(t, restarted).Interfaces)
	}
}
