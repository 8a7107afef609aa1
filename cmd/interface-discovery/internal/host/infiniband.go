package host

import (
	"cmp"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/guid"
	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/nvlink"
)

// This file finds InfiniBand ports. One need not have an interface, and its RDMA device may be in a pod, so either is enough.

// rdmaPort is the folder of an InfiniBand port of an RDMA device.
type rdmaPort struct {
	dir
	rdmaDevice string
	device     dir
}

// infiniBandPorts leaves out any further RDMA device of one function, which is for managing the same ports.
func infiniBandPorts(root dir) (ports []rdmaPort) {
	class, seen := root.sub("class/infiniband"), map[string]bool{}
	for _, name := range class.suffixes("") {
		folder, folderErr := filepath.EvalSymlinks(string(class.sub(name)))
		device, deviceErr := filepath.EvalSymlinks(string(class.sub(name).sub("device")))
		if folderErr != nil || deviceErr != nil || seen[device] {
			continue
		}
		seen[device] = true
		for _, number := range dir(folder).sub("ports").suffixes("") {
			if port := dir(folder).sub("ports").sub(number); port.text("link_layer") == "InfiniBand" {
				ports = append(ports, rdmaPort{port, name, dir(device)})
			}
		}
	}
	return ports
}

// guid is "" if it cannot be read, or is not assigned.
func (p rdmaPort) guid() string {
	gid, _ := netip.ParseAddr(p.text("gids/0")) // A bad one reads as all zeros.
	id, _ := guid.OfGID(gid.As16())
	return id.String()
}

// withInfiniBand gives each IPoIB interface its RDMA port, and adds the RDMA ports that have no interface on the host.
func (s *Scanner) withInfiniBand(ports []port) ([]port, []Omission) {
	for _, rdma := range infiniBandPorts(s.root) {
		id := rdma.guid()
		i := slices.IndexFunc(ports, func(p port) bool {
			return p.infiniBand && p.device == rdma.device && p.rdma.dir == "" && (p.nic.PortGUID == id || id == "" || p.isVF())
		})
		if i < 0 {
			p := port{netdev: netdev{device: rdma.device}, infiniBand: true}
			p.nic = interfacestate.NIC{PCIAddress: p.pciAddress(), Name: cmp.Or(s.lastName(p.netdev, id), rdma.name())}
			i, ports = len(ports), append(ports, p)
		}
		p := &ports[i]
		p.rdma, p.nic.RDMADevice, p.nic.PortGUID = rdma, rdma.rdmaDevice, cmp.Or(id, p.nic.PortGUID)
	}
	managers := s.nvlinkManagers(ports)
	var omissions []Omission
	return slices.DeleteFunc(ports, func(p port) bool {
		switch {
		case !p.infiniBand:
			return false
		case slices.Contains(managers, cmp.Or(p.device.target("physfn"), p.nic.PCIAddress)):
			omissions = append(omissions, Omission{p.nic.Name, reasonNVLink})
		case p.nic.PortGUID == "" && !p.isVF():
			omissions = append(omissions, Omission{p.nic.Name, ReasonNoGUID})
		default:
			return false
		}
		return true
	}), omissions
}

// name is as NCCL and UCX write a port, but without the number of the first.
func (p rdmaPort) name() string { return strings.TrimSuffix(p.rdmaDevice+":"+p.dir.name(), ":1") }

// lastName gives that of a port's interface, if a pod has taken that, so that the port is not renamed meanwhile.
func (s *Scanner) lastName(n netdev, id string) string {
	last := s.lastSeen[n.device.target("physfn")][n.pciAddress()]
	if pf := s.lastPFs[n.pciAddress()].nic; pf.PortGUID == id && id != "" {
		last = pf
	}
	// RDMA devices are numbered anew at each boot.
	if last.RDMADevice != "" && strings.HasPrefix(last.Name+":", last.RDMADevice+":") {
		return ""
	}
	return last.Name
}

// nvlinkManagers reads each VPD only once, as that is slow.
func (s *Scanner) nvlinkManagers(ports []port) []string {
	var functions []nvlink.Function
	for _, p := range ports {
		if !p.infiniBand || p.isVF() {
			continue
		}
		if _, read := s.vpds[p.device]; !read {
			s.vpds[p.device] = p.device.text("vpd")
		}
		functions = append(functions, nvlink.Function{PCIAddress: p.nic.PCIAddress, DeviceID: p.device.text("device"), VPD: s.vpds[p.device]})
	}
	return nvlink.Managers(functions)
}
