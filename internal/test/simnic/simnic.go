// Package simnic plays a node's NICs in memory, as sysfs and ethtool show them. It knows what each driver counts, and no threshold.
package simnic

import (
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing/fstest"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth/monitor"
)

// Node may be used from any goroutine.
type Node struct {
	mu   sync.Mutex
	nics []*NIC
	// files is apart from folders, since a MapFS reads all of itself for each file that it lacks.
	files   map[string]*file
	folders fstest.MapFS
}

// file has a number, unless it has a text or an error.
type file struct {
	number uint64
	text   string
	err    error
	reads  int
	// nic is set for one that leaves the host with that NIC's interface.
	nic *NIC
}

// NIC is a physical port.
type NIC struct {
	Name   string
	Driver Driver

	node       *Node
	statistics map[string]*file
	raised     map[Event][]*file
	inPod      bool
	// hang, if set, is what a read of its statistics waits for.
	hang <-chan struct{}
}

// NewNode makes one without NICs.
func NewNode() *Node { return &Node{files: map[string]*file{}, folders: fstest.MapFS{}} }

// Add plugs in a NIC, whose link is up at 400 Gb/s.
func (n *Node) Add(name string, driver Driver) *NIC {
	n.mu.Lock()
	defer n.mu.Unlock()
	nic := &NIC{Name: name, Driver: driver, node: n, statistics: map[string]*file{}, raised: map[Event][]*file{}}
	n.nics = append(n.nics, nic)
	for name, text := range map[string]string{"address": "02:00:00:00:00:01", "flags": "0x1003", "operstate": "up", "speed": "400000", "carrier_up_count": "1"} {
		nic.file("net/" + name).text = text
	}
	for event, counters := range driver.counters {
		for _, counter := range counters {
			nic.raised[event] = append(nic.raised[event], nic.file(counter))
		}
	}
	return nic
}

// SetFile sets any file of sysfs.
func (n *Node) SetFile(path, text string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.files[path], n.folders[path] = &file{text: text}, &fstest.MapFile{}
}

// Ports gives the NICs as the agent's scanner would.
func (n *Node) Ports() (ports []monitor.Port) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, nic := range n.nics {
		ports = append(ports, monitor.Port{Name: nic.Name, Driver: nic.Driver.Name, Device: "devices/" + nic.Name})
	}
	return ports
}

// Hardware is what a monitor reads.
func (n *Node) Hardware() monitor.Hardware {
	return monitor.Hardware{Sysfs: sysfs{n}, Ethtool: n.ethtool}
}

func (n *Node) ethtool(name string) (map[string]uint64, error) {
	n.mu.Lock()
	nic := n.nics[slices.IndexFunc(n.nics, func(nic *NIC) bool { return nic.Name == name })]
	values, hang := make(map[string]uint64, len(nic.statistics)), nic.hang
	for name, f := range nic.statistics {
		values[name] = f.number
	}
	n.mu.Unlock()
	if hang != nil {
		<-hang
	}
	return values, nil
}

type sysfs struct{ *Node }

func (s sysfs) Open(name string) (fs.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.folders.Open(name)
}

func (s sysfs) ReadFile(name string) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.files[name]
	if f == nil || f.nic != nil && f.nic.inPod {
		return nil, fs.ErrNotExist
	}
	if f.reads++; f.text != "" || f.err != nil {
		return []byte(f.text), f.err
	}
	return strconv.AppendUint(nil, f.number, 10), nil
}

// file takes a name as Driver has them, and makes the file if need be. It needs the node's lock.
func (nic *NIC) file(name string) *file {
	source, name, _ := strings.Cut(name, "/")
	files, made := nic.statistics, &file{}
	switch source {
	case "net":
		files, name, made.nic = nic.node.files, "class/net/"+nic.Name+"/"+name, nic
	case "rdma":
		device := "devices/" + nic.Name + "/infiniband/rdma0"
		files, name, nic.node.folders[device] = nic.node.files, device+"/ports/1/hw_counters/"+name, &fstest.MapFile{Mode: fs.ModeDir}
	}
	if files[name] == nil {
		files[name] = made
	}
	return files[name]
}

func (nic *NIC) change(change func()) {
	nic.node.mu.Lock()
	defer nic.node.mu.Unlock()
	change()
}

// Count raises the counters of an event.
func (nic *NIC) Count(event Event, amount uint64) {
	nic.change(func() {
		for _, f := range nic.raised[event] {
			f.number += amount
		}
	})
}

// Set gives every counter of an event a value.
func (nic *NIC) Set(event Event, value uint64) {
	nic.change(func() {
		for _, f := range nic.raised[event] {
			f.number = value
		}
	})
}

// Reset is what a reload of the driver does to the counters.
func (nic *NIC) Reset() {
	for event := range maps.Keys(nic.raised) {
		nic.Set(event, 0)
	}
}

// Show has a file read as a text, or as its number again for "".
func (nic *NIC) Show(name, text string) { nic.change(func() { nic.file(name).text = text }) }

// Fail has the reads of a file give an error, or work again for nil.
func (nic *NIC) Fail(name string, err error) { nic.change(func() { nic.file(name).err = err }) }

// Reads gives how often a file has been read.
func (nic *NIC) Reads(name string) (reads int) {
	nic.change(func() { reads = nic.file(name).reads })
	return reads
}

// Hang has the reads of its statistics wait until the channel is closed.
func (nic *NIC) Hang(until <-chan struct{}) { nic.change(func() { nic.hang = until }) }

// SetInPod takes its interface out of the host's view, or gives it back.
func (nic *NIC) SetInPod(inPod bool) { nic.change(func() { nic.inPod = inPod }) }

// Down loses the link.
func (nic *NIC) Down() {
	nic.Show("net/operstate", "down")
	nic.Count(LinkLosses, 1)
}

// Up brings the link back.
func (nic *NIC) Up() { nic.Show("net/operstate", "up") }
