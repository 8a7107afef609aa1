package monitor

import (
	"errors"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/linkstate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
)

// This file reads one port. It changes nothing, so a read that hangs can be left behind.

// Port is a physical NIC. Its folders are within sysfs.
type Port struct {
	Name, Driver string
	// Device is the folder of its hardware, which stays when a pod takes its interface. TakenVFs has those of its VFs that are in pods.
	Device   string
	TakenVFs []string
	// RDMAOnly is as in porthealth.Port.
	RDMAOnly bool
	// InfiniBand is set for one that is read only in the folder RDMAPort. That is empty while a pod has its RDMA device.
	InfiniBand bool
	RDMAPort   string
}

// Hardware is where the figures come from.
type Hardware struct {
	Sysfs fs.FS
	// Ethtool gives an interface's statistics. It is nil if there are none to be had.
	Ethtool func(name string) (map[string]uint64, error)
}

// seriesKey is one value that a row of the table gives.
type seriesKey struct {
	counter *Counter
	// name is the statistic's. vf is the device of the VF that has it, if one does.
	name, vf string
}

// reading is what a port showed at one moment.
type reading struct {
	onHost bool
	link   linkstate.State
	// hadLink is set if it has had one since its driver was loaded.
	hadLink bool
	// speed is in Mb/s, or 0.
	speed int64
	// model is the same for cards of one make.
	model  string
	values map[seriesKey]uint64
	// hasRDMA is set if it has an RDMA device, and hiddenVFs if a pod has taken that of a VF out of view.
	hasRDMA, hiddenVFs bool
	// problem says why something that it has could not be used. failed has the sources whose reads gave an error.
	problem string
	failed  []source
}

func (h Hardware) text(file string) (string, error) {
	content, err := fs.ReadFile(h.Sysfs, file)
	return strings.TrimSpace(string(content)), err
}

// optional is for a file that a driver may refuse, as it does speed while the link is down.
func (h Hardware) optional(file string) string {
	text, _ := h.text(file)
	return text
}

// read leaves alone the sources that are resting.
func (h Hardware) read(port Port, table []Counter, resting map[source]bool) *reading {
	r, netdev := &reading{values: map[seriesKey]uint64{}}, "class/net/"+port.Name+"/"
	own := []source{sourceNet, sourceEthtool, sourceRDMA}
	switch {
	case port.InfiniBand:
		own = []source{sourceInfiniBand, sourceRDMA}
		h.readInfiniBandLink(r, port.RDMAPort+"/")
	case !port.RDMAOnly:
		h.readLink(r, netdev)
	}
	r.model = h.optional(port.Device+"/device") + " " + h.optional(port.Device+"/subsystem_device")
	for _, source := range own {
		switch {
		case resting[source]:
			r.problem = "its " + string(source) + " counters kept failing, and are left alone"
		case source == sourceRDMA:
			h.readRDMA(r, port, table)
		case !r.onHost:
		case source == sourceNet:
			h.readFiles(r, table, port.Driver, sourceNet, netdev, "")
		case source == sourceInfiniBand:
			h.readFiles(r, table, port.Driver, source, port.RDMAPort+"/", "")
			r.hadLink = r.total(porthealth.LinkDown) > 0
		default:
			h.readEthtool(r, port, table)
		}
	}
	return r
}

func (h Hardware) readLink(r *reading, netdev string) {
	state, err := h.text(netdev + "operstate")
	if errors.Is(err, fs.ErrNotExist) {
		r.onHost = h.optional(netdev+"address") != ""
		return
	}
	r.onHost, r.link = true, linkstate.OfNetdev(state, func(file string) string { return h.optional(netdev + file) })
	switch r.link {
	case linkstate.Up:
		if speed, err := strconv.ParseInt(h.optional(netdev+"speed"), 10, 32); err == nil {
			r.speed = max(speed, 0)
		}
	case linkstate.Down:
		ups, _ := strconv.Atoi(h.optional(netdev + "carrier_up_count")) // An old kernel has none.
		r.hadLink = ups > 0
	}
}

func (h Hardware) readInfiniBandLink(r *reading, folder string) {
	r.link = linkstate.OfRDMAPort(h.optional(folder + "state"))
	if r.onHost = r.link != linkstate.Unknown; r.link == linkstate.Up {
		const mbpsInAGbps = 1000
		gbps, _, _ := strings.Cut(h.optional(folder+"rate"), " ")
		rate, _ := strconv.ParseFloat(gbps, 32) // A rate that cannot be read is unknown.
		r.speed = max(int64(rate*mbpsInAGbps), 0)
	}
}

func (h Hardware) readRDMA(r *reading, port Port, table []Counter) {
	folderOf := func(device string) string {
		if entries, _ := fs.ReadDir(h.Sysfs, device+"/infiniband"); len(entries) > 0 { // Most NICs have no such folder.
			return device + "/infiniband/" + entries[0].Name() + "/ports/1/"
		}
		return ""
	}
	folder := folderOf(port.Device)
	if port.RDMAPort != "" {
		folder = port.RDMAPort + "/"
	}
	if r.hasRDMA = folder != ""; !r.hasRDMA {
		return
	}
	h.readFiles(r, table, port.Driver, sourceRDMA, folder, "")
	if !r.onHost {
		r.link = linkstate.OfRDMAPort(h.optional(folder + "state"))
	}
	// A VF's retransmits are counted only by its own RDMA device.
	for _, vf := range port.TakenVFs {
		if folder := folderOf(vf); folder != "" {
			h.readFiles(r, table, port.Driver, sourceRDMA, folder, vf)
		} else {
			r.hiddenVFs = true
		}
	}
}

func (h Hardware) readFiles(r *reading, table []Counter, driver string, from source, folder, vf string) {
	for i := range table {
		counter := &table[i]
		if counter.Source != from || counter.Kind == porthealth.SlowLink || counter.Driver != "" && counter.Driver != driver || vf != "" && counter.Kind.Class() == porthealth.Fault {
			continue
		}
		text, err := h.text(folder + counter.Name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			// Each further read of a device that fails may log an error in the kernel.
			r.problem, r.failed = path.Base(counter.Name)+" cannot be read", append(r.failed, from)
			return
		}
		if value, err := strconv.ParseUint(text, 10, 64); err != nil {
			r.problem = path.Base(counter.Name) + " is no number"
		} else {
			r.add(seriesKey{counter, path.Base(counter.Name), vf}, value)
		}
	}
}

func (h Hardware) readEthtool(r *reading, port Port, table []Counter) {
	var statistics map[string]uint64
	for i := range table {
		counter := &table[i]
		if counter.Source != sourceEthtool || counter.Driver != port.Driver || h.Ethtool == nil {
			continue
		}
		if statistics == nil {
			var err error
			if statistics, err = h.Ethtool(port.Name); err != nil {
				r.problem, r.failed = "ethtool's statistics cannot be read", append(r.failed, sourceEthtool)
				return
			}
		}
		if value, found := statistics[counter.Name]; found {
			r.add(seriesKey{counter: counter, name: counter.Name}, value)
		} else if strings.Contains(counter.Name, "*") {
			// A NIC can have thousands of statistics, and few end as the pattern does.
			end := counter.Name[strings.LastIndexAny(counter.Name, "*?]")+1:]
			for name, value := range statistics {
				if strings.HasSuffix(name, end) {
					if matches, _ := path.Match(counter.Name, name); matches { // The pattern is valid.
						r.add(seriesKey{counter: counter, name: name}, value)
					}
				}
			}
		}
	}
}

func (r *reading) add(key seriesKey, value uint64) {
	// A narrow counter has really risen to its maximum, as a bad cable makes it do in a second. Only what comes later is unknown.
	if !isUnreadable(value) {
		r.values[key] = value
	}
	if bits := key.counter.Bits; isUnreadable(value) || bits > 0 && value == 1<<bits-1 {
		r.problem = key.name + " is stuck at its maximum"
	}
}

// isUnreadable reports whether the value is one that drivers give for a counter that they cannot read.
func isUnreadable(value uint64) bool { return value == 1<<32-1 || value >= 1<<63-1 }

func (r *reading) total(kind porthealth.Kind) (sum uint64) {
	for key, value := range r.values {
		if key.counter.Kind == kind {
			sum += value
		}
	}
	return sum
}

func (r *reading) counts(kind porthealth.Kind) bool {
	for key := range r.values {
		if key.counter.Kind == kind {
			return true
		}
	}
	return false
}
