// Package fakesysfs builds made-up sysfs trees, laid out as Linux lays out network devices.
package fakesysfs

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Tree is a sysfs in a temporary folder.
type Tree struct {
	Root string
	t    *testing.T
}

// New makes a tree that has only the loopback interface.
func New(t *testing.T) *Tree {
	t.Helper()
	tree := &Tree{Root: t.TempDir(), t: t}
	tree.Virtual("lo", "00:00:00:00:00:00", "")
	return tree
}

// Device is a piece of hardware.
type Device struct{ folder }

// Netdev is a network interface.
type Netdev struct{ folder }

type folder struct {
	tree *Tree
	path string
}

// PCI adds a PCI device.
func (t *Tree) PCI(address string) Device {
	return Device{folder{t, filepath.Join(t.Root, "devices/pci0000:00")}}.Child("pci", address)
}

// Virtual adds an interface without hardware, of a type such as bond, vlan or bridge. Some kinds, such as veth, have none.
func (t *Tree) Virtual(name, address, deviceType string) Netdev {
	netdev := t.netdev(filepath.Join(t.Root, "devices/virtual"), name, address)
	netdev.Set("uevent", "DEVTYPE="+deviceType+"\nINTERFACE="+name)
	return netdev
}

func (t *Tree) netdev(parent, name, address string) Netdev {
	netdev := Netdev{folder{t, filepath.Join(parent, "net", name)}}
	netdev.Set("address", address)
	t.classNet().link(name, netdev.path)
	return netdev
}

func (t *Tree) classNet() folder { return folder{t, filepath.Join(t.Root, "class/net")} }

// Child adds a device on a bus below this one.
func (d Device) Child(bus, name string) Device {
	child := Device{folder{d.tree, filepath.Join(d.path, name)}}
	child.link("subsystem", filepath.Join(d.tree.Root, "bus", bus))
	folder{d.tree, filepath.Join(d.tree.Root, "bus", bus, "devices")}.link(name, child.path)
	return child
}

// Unplug takes away a device that has no interface on the host.
func (d Device) Unplug() { require.NoError(d.tree.t, os.RemoveAll(d.path)) }

// VF adds a virtual function, which has no interface yet.
func (d Device) VF(index int, address string) Device {
	vf := d.tree.PCI(address)
	vf.link("physfn", d.path)
	d.link(fmt.Sprint("virtfn", index), vf.path)
	return vf
}

// Netdev gives the device an interface in the host's network namespace.
func (d Device) Netdev(name, address string) Netdev {
	netdev := d.tree.netdev(d.path, name, address)
	netdev.link("device", d.path)
	return netdev
}

// RDMA gives the device an RDMA device.
func (d Device) RDMA(name string) Device {
	d.Set("infiniband/"+name+"/node_type", "1: CA")
	return d
}

// Driver binds the device to a driver.
func (d Device) Driver(name string) Device {
	d.link("driver", filepath.Join(d.tree.Root, "bus/pci/drivers", name))
	return d
}

// Under puts the interface below another, such as a VLAN or a bridge.
func (n Netdev) Under(upper Netdev) { n.link("upper_"+filepath.Base(upper.path), upper.path) }

// SetMaster puts the interface below one that takes its traffic.
func (n Netdev) SetMaster(master Netdev) {
	n.Under(master)
	n.link("master", master.path)
}

// Join makes the interface a member of a bond.
func (n Netdev) Join(bond Netdev, permanentAddress string) {
	n.SetMaster(bond)
	n.Set("bonding_slave/perm_hwaddr", permanentAddress)
}

// Link gives the interface a link that has been up, and is up or down now, with the kernel's counters.
func (n Netdev) Link(state string) Netdev {
	for attribute, value := range map[string]string{
		"operstate": state, "flags": "0x1003", "speed": "400000", "carrier_up_count": "1", "carrier_down_count": "0",
		"statistics/rx_crc_errors": "0", "statistics/rx_missed_errors": "0", "statistics/rx_fifo_errors": "0",
	} {
		n.Set(attribute, value)
	}
	return n
}

// MoveToPod takes the interface out of the host's view.
func (n Netdev) MoveToPod() {
	require.NoError(n.tree.t, os.Remove(filepath.Join(n.tree.classNet().path, filepath.Base(n.path))))
	require.NoError(n.tree.t, os.RemoveAll(n.path))
}

// Set writes an attribute, at one stroke as the kernel does.
func (f folder) Set(attribute, value string) {
	path, draft := filepath.Join(f.path, attribute), filepath.Join(f.tree.Root, "draft")
	require.NoError(f.tree.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(f.tree.t, os.WriteFile(draft, []byte(value+"\n"), 0o644))
	require.NoError(f.tree.t, os.Rename(draft, path))
}

func (f folder) link(name, target string) {
	relative, err := filepath.Rel(f.path, target)
	require.NoError(f.tree.t, err)
	require.NoError(f.tree.t, os.MkdirAll(f.path, 0o755))
	require.NoError(f.tree.t, os.Symlink(relative, filepath.Join(f.path, name)))
}
