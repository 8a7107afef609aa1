package monitor

import (
	"errors"
	"io/fs"
	"path"
	"strconv"
	"strings"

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
	RDMAOnly   bool
	infiniBand bool
}

// Hardware is where the figures come from.
type Hardware struct {
	Sysfs fs.FS
	// Ethtool gives an interface's statistics. It is nil if there are none to be had.
	Ethtool func(name string) (map[string]uint64, error)
}

type linkState int

const (
	linkUnknown linkState = iota
	linkUp
	linkDown
	// linkSetDown was turned off by someone.
	linkSetDown
)

// seriesKey is one value that a row of the table gives.
type seriesKey struct {
	counter *Counter
	// name is the statistic's. vf is the device of the VF that has it, if one does.
	name, vf string
}

// reading is what a port showed at one moment.
type reading struct {
	onHost bool
	link   linkState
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
	if !port.RDMAOnly {
		h.readLink(r, netdev, port.Device)
	}
	for _, source := range []source{sourceNet, sourceEthtool, sourceRDMA} {
		switch {
		case resting[source]:
			r.problem = "its " + string(source) + " counters kept failing, and are left alone"
		case source == sourceRDMA:
			h.readRDMA(r, port, table)
		case !r.onHost:
		case source == sourceNet:
			h.readFiles(r, table, port.Driver, sourceNet, netdev, "")
		default:
			h.readEthtool(r, port, table)
		}
	}
	return r
}

func (h Hardware) readLink(r *reading, netdev, device string) {
	state, err := h.text(netdev + "operstate")
	if errors.Is(err, fs.ErrNotExist) {
		r.onHost = h.optional(netdev+"address") != ""
		return
	}
	const flagUp = 1
	flags, flagsErr := strconv.ParseUint(h.optional(netdev+"flags"), 0, 32)
	switch r.onHost = true; {
	case flagsErr == nil && flags&flagUp == 0:
		r.link = linkSetDown
	case state == "up" || state == "unknown" && h.optional(netdev+"carrier") == "1":
		r.link = linkUp
		if speed, err := strconv.ParseInt(h.optional(netdev+"speed"), 10, 32); err == nil {
			r.speed = max(speed, 0)
		}
	case state == "down" || state == "lowerlayerdown":
		ups, _ := strconv.Atoi(h.optional(netdev + "carrier_up_count")) // An old kernel has none.
		r.link, r.hadLink = linkDown, ups > 0
	}
	r.model = h.optional(device+"/device") + " " + h.optional(device+"/subsystem_device")
}

func (h Hardware) readRDMA(r *reading, port Port, table []Counter) {
	folderOf := func(device string) string {
		if entries, _ := fs.ReadDir(h.Sysfs, device+"/infiniband"); len(entries) > 0 { // Most NICs have no such folder.
			return device + "/infiniband/" + entries[0].Name() + "/ports/1/"
		}
		return ""
	}
	folder := folderOf(port.Device)
	if r.hasRDMA = folder != ""; !r.hasRDMA {
		return
	}
	h.readFiles(r, table, port.Driver, sourceRDMA, folder, "")
	if !r.onHost {
		switch state := h.optional(folder + "state"); {
		case strings.HasSuffix(state, "ACTIVE"):
			r.link = linkUp
		case strings.HasSuffix(state, "DOWN"):
			r.link = linkDown
		}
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
	if key.counter.isStuck(value) {
		r.problem = key.name + " is stuck at its maximum"
	} else {
		r.values[key] = value
	}
}

func (r *reading) counts(kind porthealth.Kind) bool {
	for key := range r.values {
		if key.counter.Kind == kind {
			return true
		}
	}
	return false
}
