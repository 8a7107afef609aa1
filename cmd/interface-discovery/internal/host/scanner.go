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

	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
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
}

// Omission is a device for which no MAC is reported.
type Omission struct {
	// Device is an interface's name, or a VF's PCI address.
	Device string
	Reason string
}

const (
	reasonUSB         = "USB device"
	reasonRepresentor = "switchdev representor"
	reasonNotEthernet = "not Ethernet"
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
		if addr, err := mac.Parse(pf.MAC); err == nil && pciAddressPattern.MatchString(pf.PCIAddress) && s.lastPFs[pf.PCIAddress].device == "" {
			pf.MAC = addr.String()
			s.lastPFs[pf.PCIAddress] = port{netdev{device: s.root.sub("bus/pci/devices").sub(pf.PCIAddress)}, pf.NIC}
		}
		if s.lastSeen[pf.PCIAddress] == nil {
			s.lastSeen[pf.PCIAddress] = map[string]interfacestate.NIC{}
		}
		known := s.lastSeen[pf.PCIAddress]
		for _, vf := range pf.VFs {
			if addr, err := mac.Parse(vf.MAC); err == nil && known[vf.PCIAddress].Name == "" {
				vf.MAC = addr.String()
				known[vf.PCIAddress] = vf
			}
		}
	}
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
		if nic, reason := s.describe(netdev); reason != "" {
			inventory.Omissions = append(inventory.Omissions, Omission{netdev.name(), reason})
		} else {
			ports = append(ports, port{netdev, nic})
		}
	}
	ports = s.withTakenPFs(ports, netdevs)
	inventory.Interfaces = append(s.nestVFs(ports), s.bondsOf(ports)...)
	ports = slices.DeleteFunc(ports, func(p port) bool {
		return !slices.ContainsFunc(inventory.Interfaces, func(i interfacestate.Interface) bool { return i.Name == p.nic.Name })
	})
	s.rememberPFs(ports, netdevs)
	for _, pf := range inventory.Interfaces {
		for _, vf := range pf.VFs {
			if vf.MAC == "" {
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
func (s *Scanner) withTakenPFs(ports []port, netdevs []netdev) []port {
	onHost := map[string]bool{}
	for _, netdev := range netdevs {
		onHost[netdev.pciAddress()] = onHost[netdev.pciAddress()] || !netdev.isRepresentor()
	}
	for address, pf := range s.lastPFs {
		// Another interface may have taken the name, and an inventory has each name once.
		renamed := slices.ContainsFunc(ports, func(other port) bool { return other.nic.Name == pf.nic.Name })
		if !onHost[address] && !renamed && pf.device.exists() {
			ports = append(ports, port{netdev{device: pf.device}, pf.nic})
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

// port is an Ethernet interface in the host's view: a PF, a VF or a plain NIC.
type port struct {
	netdev
	nic interfacestate.NIC
}

// describe gives what to report of an interface, or else the reason not to.
func (s *Scanner) describe(netdev netdev) (interfacestate.NIC, string) {
	addr, err := mac.Parse(netdev.ownAddress())
	switch {
	case netdev.bus() == "usb":
		// A BMC's virtual NIC can have the same MAC in every server.
		return interfacestate.NIC{}, reasonUSB
	case netdev.isRepresentor():
		return interfacestate.NIC{}, reasonRepresentor
	case netdev.isAccelerator():
		return interfacestate.NIC{}, reasonAccelerator
	case errors.Is(err, mac.ErrNotEthernet):
		return interfacestate.NIC{}, reasonNotEthernet
	case err != nil:
		return interfacestate.NIC{}, reasonNoMAC
	}
	nic := interfacestate.NIC{
		Name: netdev.name(), MAC: addr.String(), PCIAddress: netdev.pciAddress(), RDMADevice: rdmaDevice(netdev.device),
	}
	nic.IP, nic.IPs = s.addresses(netdev)
	return nic, ""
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
			nic.MAC = cmp.Or(adminMACs[vf.index].String(), nic.MAC)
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
		if nic, reason := s.describe(bond); reason == "" {
			bonds = append(bonds, interfacestate.Interface{NIC: nic})
		}
	}
	return bonds
}
