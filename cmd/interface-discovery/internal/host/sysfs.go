package host

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	pciAddressPattern = regexp.MustCompile(`^[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]$`)
	// An uplink is named pN. Old kernels give a representor a bare number.
	representorPattern = regexp.MustCompile(`^((c\d+)?pf\d+([vs]f\d+)?|\d+)$`)
)

// dir is a folder of sysfs. Whatever cannot be read is taken as absent: drivers refuse
// attributes that they lack, and a device can leave for a pod at any moment.
type dir string

func (d dir) name() string { return filepath.Base(string(d)) }

// sub of no folder is no folder, and not a path relative to the working directory.
func (d dir) sub(name string) dir {
	if d == "" {
		return ""
	}
	return dir(filepath.Join(string(d), name))
}

func (d dir) relative(inner dir) string {
	path, _ := filepath.Rel(string(d), string(inner)) // A folder outside gives a path at which nothing is found.
	return filepath.ToSlash(path)
}

func (d dir) exists() bool {
	_, err := os.Stat(string(d))
	return err == nil
}

func (d dir) text(attribute string) string {
	content, _ := os.ReadFile(string(d.sub(attribute)))
	return strings.TrimSpace(string(content))
}

func (d dir) number(attribute string) int {
	number, _ := strconv.Atoi(d.text(attribute))
	return number
}

// target gives the name of what a link points to, or "".
func (d dir) target(link string) string {
	path, err := os.Readlink(string(d.sub(link)))
	if err != nil {
		return ""
	}
	return filepath.Base(path)
}

// suffixes gives, in order, the rest of each entry's name that has the prefix.
func (d dir) suffixes(prefix string) []string {
	entries, _ := os.ReadDir(string(d))
	var suffixes []string
	for _, entry := range entries {
		if suffix, found := strings.CutPrefix(entry.Name(), prefix); found {
			suffixes = append(suffixes, suffix)
		}
	}
	return suffixes
}

// netdev is a network interface in /sys/class/net.
type netdev struct {
	dir
	// device is its hardware's real path, which outlasts a rename or a move into a pod. It is "" for a virtual interface.
	device dir
}

// hardwareNetdevs lists, by name, the interfaces that have a device behind them.
func hardwareNetdevs(root dir) ([]netdev, error) {
	class := root.sub("class/net")
	entries, err := os.ReadDir(string(class))
	if err != nil {
		return nil, fmt.Errorf("listing network interfaces: %w", err)
	}
	var netdevs []netdev
	for _, entry := range entries {
		candidate := class.sub(entry.Name())
		if device, err := filepath.EvalSymlinks(string(candidate.sub("device"))); err == nil {
			netdevs = append(netdevs, netdev{dir: candidate, device: dir(device)})
		}
	}
	return netdevs, nil
}

// virtualSibling gives a bond, VLAN or bridge by name.
func (n netdev) virtualSibling(name string) netdev { return netdev{dir: n.sub("..").sub(name)} }

func (n netdev) bus() string { return n.device.target("subsystem") }

func (n netdev) isRepresentor() bool { return representorPattern.MatchString(n.text("phys_port_name")) }

// isSubfunction reports whether it is a part of a PF that the driver has made an auxiliary device of.
func (n netdev) isSubfunction() bool { return n.bus() == "auxiliary" && n.device.sub("sfnum").exists() }

func (n netdev) isVF() bool { return n.device.target("physfn") != "" }

// isChild reports whether it is an IPoIB interface for a partition, which has the device of the one that it is made on.
func (n netdev) isChild() bool {
	return n.text("parent") != "" || n.text("iflink") != n.text("ifindex")
}

// isAccelerator reports whether it only speeds up the synthetic NIC that is its master, and has that one's MAC, as on Azure.
func (n netdev) isAccelerator() bool {
	return n.sub("master").sub("device").target("subsystem") == "vmbus"
}

// pciAddress is "" for a device on another bus.
func (n netdev) pciAddress() string {
	path := string(n.device)
	if n.bus() == "virtio" {
		path = filepath.Dir(path)
	}
	return pciAddressPattern.FindString(filepath.Base(path))
}

// ownAddress is the interface's hardware address, seen through a bond, whose members all show the bond's.
func (n netdev) ownAddress() string {
	if permanent := n.text("bonding_slave/perm_hwaddr"); permanent != "" {
		return permanent
	}
	return n.text("address")
}

func (n netdev) hasType(deviceType string) bool {
	return slices.Contains(strings.Fields(n.text("uevent")), "DEVTYPE="+deviceType)
}

// bond gives the bond that the interface is a member of.
func (n netdev) bond() (netdev, bool) {
	master := n.target("master")
	if master == "" || !n.virtualSibling(master).hasType("bond") {
		return netdev{}, false
	}
	return n.virtualSibling(master), true
}

// stack gives the interface with the VLANs and bridges above it, which is where its IP addresses may be.
func (n netdev) stack() []netdev {
	stack := []netdev{n}
	for i := 0; i < len(stack); i++ {
		for _, name := range stack[i].suffixes("upper_") {
			if upper := n.virtualSibling(name); (upper.hasType("vlan") || upper.hasType("bridge")) && !slices.Contains(stack, upper) {
				stack = append(stack, upper)
			}
		}
	}
	return stack
}

// virtualFunction is a VF's device, which stays in view wherever its interface is.
type virtualFunction struct {
	index      int
	pciAddress string
	device     dir
}

func (n netdev) virtualFunctions() []virtualFunction {
	var vfs []virtualFunction
	for _, suffix := range n.device.suffixes("virtfn") {
		link := "virtfn" + suffix
		address := n.device.target(link)
		if index, err := strconv.Atoi(suffix); err == nil && address != "" {
			vfs = append(vfs, virtualFunction{index: index, pciAddress: address, device: n.device.sub(link)})
		}
	}
	slices.SortFunc(vfs, func(a, b virtualFunction) int { return a.index - b.index })
	return vfs
}

func rdmaDevice(device dir) string {
	if names := device.sub("infiniband").suffixes(""); len(names) > 0 {
		return names[0]
	}
	return ""
}
