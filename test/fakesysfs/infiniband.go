package fakesysfs

import (
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
)

// RDMAPort is the only port of an RDMA device.
type RDMAPort struct{ folder }

// InfiniBand gives the device an RDMA device, whose port is active at 400 Gb/s.
func (d Device) InfiniBand(name string, guid uint64) RDMAPort {
	device := folder{d.tree, filepath.Join(d.path, "infiniband", name)}
	port := RDMAPort{folder{d.tree, filepath.Join(device.path, "ports/1")}}
	hex := fmt.Sprintf("%016x", guid)
	for attribute, value := range map[string]string{
		"link_layer": "InfiniBand", "state": "4: ACTIVE", "phys_state": "5: LinkUp", "rate": "400 Gb/sec (4X NDR)",
		"gids/0":               strings.Join([]string{"fe80:0000:0000:0000", hex[:4], hex[4:8], hex[8:12], hex[12:]}, ":"),
		"counters/link_downed": "0", "counters/symbol_error": "0", "counters/port_xmit_discards": "0", "hw_counters/packet_seq_err": "0",
	} {
		port.Set(attribute, value)
	}
	device.link("device", d.path)
	d.tree.classInfiniBand().link(name, device.path)
	return port
}

func (t *Tree) classInfiniBand() folder { return folder{t, filepath.Join(t.Root, "class/infiniband")} }

// Down loses the link for the first time.
func (p RDMAPort) Down() {
	p.Set("state", "1: DOWN")
	p.Set("phys_state", "2: Polling")
	p.Set("counters/link_downed", "1")
}

// MoveToPod takes the RDMA device out of the host's view, as in the exclusive mode.
func (p RDMAPort) MoveToPod() {
	device := filepath.Dir(filepath.Dir(p.path))
	require.NoError(p.tree.t, os.Remove(filepath.Join(p.tree.classInfiniBand().path, filepath.Base(device))))
	require.NoError(p.tree.t, os.RemoveAll(device))
}

// IPoIBAddress gives the hardware address of an interface on the port with that GUID.
func IPoIBAddress(guid uint64) string {
	return "00:00:10:49:fe:80:00:00:00:00:00:00:" + net.HardwareAddr(binary.BigEndian.AppendUint64(nil, guid)).String()
}
