// Package host finds a machine's physical NICs and their virtual functions.
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/netip"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/fabricjobs/otelcol-cloudvision/internal/guid"
	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/linkstate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
)

// Inventory is the result of a scan. Equal hardware gives equal inventories, in the same order.
type Inventory struct {
	Interfaces []interfacestate.Interface
	Omissions  []Omission
}

// PhysicalPort is what it takes to listen on a PF or a plain NIC.
type PhysicalPort struct {
	Name, Driver string
	// HasMaster is set for a port of a bond, a bridge or Open vSwitch.
	HasMaster bool
	// Device is the folder of its hardware, and TakenVFs has those of its VFs that are not on the host. They are relative to the root.
	Device   string
	TakenVFs []string
	// InfiniBand is set if it has no LLDP. RDMAPort then has its folder, unless a pod has taken that out of view.
	InfiniBand bool
	RDMAPort   string
}

// Omission is a device for which no hardware address is reported.
type Omission struct {
	// Device is an interface's name, or a VF's PCI address.
	Device string
	Reason string
}

// ReasonNoGUID is the only reason for an omission that a healthy node does not have.
const ReasonNoGUID = "no usable GUID"

const (
	reasonNVLink      = "manages NVLink"
	reasonUSB         = "USB device"
	reasonRepresentor = "switchdev representor"
	reasonNoMAC       = "no usable MAC"
	reasonAccelerator = "accelerates a synthetic NIC"
	reasonUnknownVF   = "VF in use, MAC unknown"
)

// Scanner reads the inventory, and remembers NICs for when pods take them out of view.
// Only Watch and PhysicalPorts may run at the same time as another of its methods.
type Scanner struct {
	root   dir
	source linkSource
	logger *slog.Logger

	links        map[string]link
	linksFailing bool
	// lastSeen has VFs by their PF's PCI address and then their own.
	lastSeen map[string]map[string]interfacestate.NIC
	// subfunctions has those that have been on the host, by their devices.
	subfunctions map[dir]interfacestate.NIC
	// lastPFs has the PFs and plain NICs of the last scan, by PCI address.
	lastPFs  map[string]port
	vpds     map[dir]string
	physical atomic.Pointer[[]PhysicalPort]
}

// NewScanner reads the sysfs at root. It asks the kernel too only if that is a live one.
func NewScanner(root string, logger *slog.Logger) *Scanner {
	// The devices' folders are real paths, so the root must be one too. Scan tells of a root that does not exist.
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		root = resolved
	}
	return &Scanner{
		root: dir(root), source: linkSourceFor(root), logger: logger,
		lastSeen: map[string]map[string]interfacestate.NIC{}, subfunctions: map[dir]interfacestate.NIC{}, lastPFs: map[string]port{},
		vpds: map[dir]string{},
	}
}

// Watch calls changed whenever the inventory may have changed, until ctx ends.
func (s *Scanner) Watch(ctx context.Context, changed func()) {
	if err := watchLinks(ctx, changed); err != nil {
		s.logger.Warn("Cannot follow link events; changes are found by the periodic scan only", "error", err)
	}
}

// Restore takes from an earlier process's inventory the NICs that this one has not seen on the host.
func (s *Scanner) Restore(earlier []interfacestate.Interface) {
	for _, pf := range earlier {
		// A port that this process has seen only by its RDMA device gets the name of its interface back.
		last := s.lastPFs[pf.PCIAddress]
		if nic, usable := withCheckedAddress(pf.NIC); usable && pciAddressPattern.MatchString(pf.PCIAddress) && last.dir == "" {
			s.lastPFs[pf.PCIAddress] = port{netdev: netdev{device: s.root.sub("bus/pci/devices").sub(pf.PCIAddress)}, nic: nic, infiniBand: nic.PortGUID != ""}
		}
		if s.lastSeen[pf.PCIAddress] == nil {
			s.lastSeen[pf.PCIAddress] = map[string]interfacestate.NIC{}
		}
		known := s.lastSeen[pf.PCIAddress]
		for _, vf := range pf.VFs {
			if vf, usable := withCheckedAddress(vf); usable && known[vf.PCIAddress].Name == "" {
				known[vf.PCIAddress] = vf
			}
		}
		s.restoreSubfunctions(pf)
	}
}

// restoreSubfunctions finds the devices of those that this process has not seen. An inventory does not name them, but lists them in order.
func (s *Scanner) restoreSubfunctions(pf interfacestate.Interface) {
	parent, err := filepath.EvalSymlinks(string(s.root.sub("bus/pci/devices").sub(pf.PCIAddress)))
	if err != nil || !pciAddressPattern.MatchString(pf.PCIAddress) {
		return
	}
	var lost []interfacestate.NIC
	for _, vf := range pf.VFs {
		if sf, usable := withCheckedAddress(vf); usable && sf.PCIAddress == "" {
			lost = append(lost, sf)
		}
	}
	var unseen []dir
	for _, name := range dir(parent).suffixes("") {
		device := dir(parent).sub(name)
		if seen, found := s.subfunctions[device]; found {
			lost = slices.DeleteFunc(lost, func(sf interfacestate.NIC) bool {
				return sf.Name == seen.Name || sf.MAC == seen.MAC && sf.PortGUID == seen.PortGUID
			})
		} else if (netdev{device: device}).isSubfunction() {
			unseen = append(unseen, device)
		}
	}
	for i, device := range unseen {
		if name := rdmaDevice(device); name != "" {
			i = slices.IndexFunc(lost, func(sf interfacestate.NIC) bool { return sf.RDMADevice == name })
		} else if len(lost) != len(unseen) {
			continue // One has come or gone, so the order proves nothing.
		}
		if i >= 0 {
			s.subfunctions[device] = lost[i]
		}
	}
}

// withCheckedAddress spells the NIC's hardware address as a scan does, and reports whether it has one.
func withCheckedAddress(nic interfacestate.NIC) (interfacestate.NIC, bool) {
	addr, macErr := mac.Parse(nic.MAC)
	id, guidErr := guid.Parse(nic.PortGUID)
	nic.MAC, nic.PortGUID = addr.String(), id.String()
	return nic, (macErr == nil) != (guidErr == nil)
}

// Scan reads the inventory as it is now.
func (s *Scanner) Scan() (Inventory, error) {
	netdevs, err := hardwareNetdevs(s.root)
	if err != nil {
		return Inventory{}, err
	}
	s.refreshLinks()

	var inventory Inventory
	var ports []port
	for _, netdev := range netdevs {
		switch p, reason := s.describe(netdev); {
		case reason != "":
			inventory.Omissions = append(inventory.Omissions, Omission{netdev.name(), reason})
		case !p.infiniBand || !p.isChild():
			ports = append(ports, p)
		}
	}
	ports, omissions := s.withInfiniBand(ports)
	inventory.Omissions = append(inventory.Omissions, omissions...)
	ports = s.withTakenPFs(ports, netdevs, omissions)
	inventory.Interfaces = append(s.nestVFs(ports), s.bondsOf(ports)...)
	ports = slices.DeleteFunc(ports, func(p port) bool {
		return !slices.ContainsFunc(inventory.Interfaces, func(i interfacestate.Interface) bool { return i.Name == p.nic.Name })
	})
	s.rememberPFs(ports, netdevs)
	for _, pf := range inventory.Interfaces {
		for _, vf := range pf.VFs {
			if vf.MAC == "" && pf.PortGUID == "" {
				inventory.Omissions = append(inventory.Omissions, Omission{vf.PCIAddress, reasonUnknownVF})
			}
		}
	}
	return inventory, nil
}

// PhysicalPorts gives those of the last scan's interfaces that have a cable: all but the bonds.
func (s *Scanner) PhysicalPorts() []PhysicalPort {
	if ports := s.physical.Load(); ports != nil {
		return *ports
	}
	return nil
}

// withTakenPFs adds the PFs whose device is still there, but has no interface on the host: a pod has taken it whole.
func (s *Scanner) withTakenPFs(ports []port, netdevs []netdev, omitted []Omission) []port {
	onHost := map[string]bool{}
	for _, netdev := range netdevs {
		onHost[netdev.pciAddress()] = onHost[netdev.pciAddress()] || !netdev.isRepresentor()
	}
	for _, p := range ports {
		onHost[p.nic.PCIAddress] = true
	}
	for address, pf := range s.lastPFs {
		// Another interface may have taken the name, and an inventory has each name once.
		renamed := slices.ContainsFunc(ports, func(other port) bool { return other.nic.Name == pf.nic.Name })
		if !onHost[address] && !renamed && pf.device.exists() && !slices.Contains(omitted, Omission{pf.nic.Name, reasonNVLink}) {
			ports = append(ports, port{netdev: netdev{device: pf.device}, nic: pf.nic, infiniBand: pf.infiniBand})
		}
	}
	slices.SortFunc(ports, func(a, b port) int { return cmp.Compare(a.nic.Name, b.nic.Name) })
	return ports
}

func (s *Scanner) rememberPFs(ports []port, netdevs []netdev) {
	clear(s.lastPFs)
	onHost := map[string]bool{}
	for _, netdev := range netdevs {
		onHost[netdev.pciAddress()] = true
	}
	var physical []PhysicalPort
	for _, port := range ports {
		p := PhysicalPort{Name: port.nic.Name, Driver: port.device.target("driver"), HasMaster: port.target("master") != "", Device: s.root.relative(port.device)}
		if p.InfiniBand = port.infiniBand; port.rdma.dir != "" {
			p.RDMAPort = s.root.relative(port.rdma.dir)
		}
		for _, vf := range port.virtualFunctions() {
			if !onHost[vf.pciAddress] {
				p.TakenVFs = append(p.TakenVFs, s.root.relative(vf.device))
			}
		}
		if physical = append(physical, p); port.nic.PCIAddress != "" {
			s.lastPFs[port.nic.PCIAddress] = port
		}
	}
	s.physical.Store(&physical)
}

// refreshLinks keeps the last answer through a failure, so that IP addresses do not come and go.
func (s *Scanner) refreshLinks() {
	links, err := s.source.links()
	if links != nil {
		s.links = links
	}
	if err != nil && !s.linksFailing {
		s.logger.Warn("Netlink failed; IP addresses or the MACs of VFs in use may be missing", "error", err)
	}
	s.linksFailing = err != nil
}

// linkOf checks the address too, as a host's sysfs and a pod's own network may both have an eth0.
func (s *Scanner) linkOf(netdev netdev) link {
	if link, found := s.links[netdev.name()]; found && link.address == netdev.text("address") {
		return link
	}
	return link{}
}

// port is a PF, a VF or a plain NIC. Its netdev has no folder if it has no interface on the host.
type port struct {
	netdev
	nic interfacestate.NIC
	// rdma is set for an InfiniBand port whose RDMA device is on the host.
	infiniBand bool
	rdma       rdmaPort
}

// linkState does not go by an IPoIB interface, which is often left down on a port that works.
func (p port) linkState() string {
	state := linkstate.OfRDMAPort(p.rdma.text("state"))
	if !p.infiniBand {
		state = linkstate.OfNetdev(p.text("operstate"), p.text)
	}
	return map[linkstate.State]string{linkstate.Up: "up", linkstate.Down: "down", linkstate.SetDown: "down"}[state]
}

// describe gives what to report of an interface, or else the reason not to.
func (s *Scanner) describe(netdev netdev) (port, string) {
	addr, err := mac.Parse(netdev.ownAddress())
	id, guidErr := guid.Parse(netdev.ownAddress())
	infiniBand := !errors.Is(guidErr, guid.ErrMalformed)
	switch {
	case netdev.bus() == "usb":
		// A BMC's virtual NIC can have the same MAC in every server.
		return port{}, reasonUSB
	case netdev.isRepresentor():
		return port{}, reasonRepresentor
	case netdev.isAccelerator():
		return port{}, reasonAccelerator
	case err != nil && !infiniBand:
		return port{}, reasonNoMAC
	}
	nic := interfacestate.NIC{
		Name: netdev.name(), MAC: addr.String(), PortGUID: id.String(), PCIAddress: netdev.pciAddress(), RDMADevice: rdmaDevice(netdev.device),
	}
	nic.IP, nic.IPs = s.addresses(netdev)
	return port{netdev: netdev, nic: nic, infiniBand: infiniBand}, ""
}

// addresses gives the first IPv4 address, and all addresses unless that is the only one.
func (s *Scanner) addresses(netdev netdev) (first string, all []string) {
	var ips []netip.Addr
	for _, layer := range netdev.stack() {
		ips = append(ips, s.linkOf(layer).ips...)
	}
	if index := slices.IndexFunc(ips, netip.Addr.Is4); index >= 0 {
		first = ips[index].String()
	}
	slices.SortFunc(ips, netip.Addr.Compare)
	for _, ip := range slices.Compact(ips) {
		all = append(all, ip.String())
	}
	if slices.Equal(all, []string{first}) {
		return first, nil
	}
	return first, all
}

// nestVFs puts each VF and subfunction under its PF. One whose PF is out of view, as in a virtual machine, stays a plain NIC.
func (s *Scanner) nestVFs(ports []port) []interfacestate.Interface {
	// A device with several ports is represented by its first.
	byDevice := map[string]interfacestate.NIC{}
	for _, port := range slices.Backward(ports) {
		byDevice[port.nic.PCIAddress] = port.nic
	}
	var interfaces []interfacestate.Interface
	nested := map[string]bool{}
	for _, port := range ports {
		pf := interfacestate.Interface{NIC: port.nic, Link: port.linkState()}
		if bond, found := port.bond(); found {
			pf.Bond = bond.name()
		}
		if byDevice[pf.PCIAddress].Name == pf.Name {
			pf.VFs = s.describeVFs(port, byDevice)
			pf.TotalVFs, pf.NumVFs = port.device.number("sriov_totalvfs"), len(pf.VFs)
			for _, vf := range pf.VFs {
				nested[byDevice[vf.PCIAddress].Name] = true
			}
			for _, sf := range s.describeSubfunctions(port, ports) {
				pf.VFs, nested[sf.Name] = append(pf.VFs, sf), true
			}
		}
		interfaces = append(interfaces, pf)
	}
	return slices.DeleteFunc(interfaces, func(i interfacestate.Interface) bool { return nested[i.Name] })
}

// describeVFs trusts a VF's own interface first, then the MAC that its PF lists, then what was last seen.
func (s *Scanner) describeVFs(pf port, onHost map[string]interfacestate.NIC) []interfacestate.NIC {
	adminMACs := s.linkOf(pf.netdev).adminMACs
	seen := map[string]interfacestate.NIC{}
	var nics []interfacestate.NIC
	for _, vf := range pf.virtualFunctions() {
		nic, visible := onHost[vf.pciAddress]
		if !visible {
			nic = s.lastSeen[pf.nic.PCIAddress][vf.pciAddress]
			nic.PCIAddress = vf.pciAddress
			// Netlink gives the first six bytes of a longer address.
			if !pf.infiniBand {
				nic.MAC = cmp.Or(adminMACs[vf.index].String(), nic.MAC)
			}
			nic.RDMADevice = cmp.Or(rdmaDevice(vf.device), nic.RDMADevice)
		}
		seen[vf.pciAddress] = nic
		if nic.Name == "" && nic.MAC != "" {
			// CloudVision needs a name. This is the one that udev gives where it names VFs after their PF.
			nic.Name = fmt.Sprintf("%sv%d", pf.nic.Name, vf.index)
		}
		nics = append(nics, nic)
	}
	s.lastSeen[pf.nic.PCIAddress] = seen
	return nics
}

// describeSubfunctions gives those on the host, and those that were last seen there and still exist: a pod has them.
func (s *Scanner) describeSubfunctions(pf port, ports []port) (nics []interfacestate.NIC) {
	for _, sf := range ports {
		if sf.isSubfunction() {
			s.subfunctions[sf.device] = sf.nic
		}
	}
	for _, device := range slices.Sorted(maps.Keys(s.subfunctions)) {
		if !device.exists() {
			delete(s.subfunctions, device)
		} else if device.sub("..") == pf.device {
			nics = append(nics, s.subfunctions[device])
		}
	}
	return nics
}

// bondsOf lists the ports' bonds as NICs of their own, since traffic carries a bond's MAC and not its members'.
func (s *Scanner) bondsOf(ports []port) []interfacestate.Interface {
	var bonds []interfacestate.Interface
	listed := map[netdev]bool{}
	for _, port := range ports {
		bond, found := port.bond()
		if !found || listed[bond] {
			continue
		}
		listed[bond] = true
		// RDMA goes past a bond of IPoIB interfaces, so its members stand for themselves.
		if described, reason := s.describe(bond); reason == "" && !described.infiniBand {
			bonds = append(bonds, interfacestate.Interface{NIC: described.nic})
		}
	}
	return bonds
}
