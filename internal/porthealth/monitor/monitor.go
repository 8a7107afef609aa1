// Package monitor reads the link state and the counters of a node's ports, and turns them into episodes.
package monitor

import (
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
)

const (
	// readTimeout is how long a sample waits for the ports. A NIC whose firmware hangs can take minutes to answer.
	readTimeout = 3 * time.Second
	// longestRestart is how long the agent may be away, and still take trouble that it finds for the trouble that it left.
	longestRestart = 10 * time.Minute
	// memory is how long a report has what has ended, and so the longest outage of the collector that loses nothing.
	memory = 24 * time.Hour
)

// Monitor is for one goroutine.
type Monitor struct {
	hardware Hardware
	table    []Counter
	bootID   string

	time time.Time
	// sampled is the same time with its monotonic reading, and zero before the first Sample.
	sampled  time.Time
	ports    map[string]*watchedPort
	episodes episodeLog
}

// New takes an id that changes when the machine boots, or "".
func New(hardware Hardware, table []Counter, bootID string) *Monitor {
	return &Monitor{hardware: hardware, table: table, bootID: bootID, ports: map[string]*watchedPort{}}
}

// Restore goes on from the report of an earlier process. It is called before the first Sample, and leaves the report as it is.
func (m *Monitor) Restore(earlier *porthealth.Report) {
	if earlier.Validate() != nil || earlier.Time.After(time.Now()) {
		return
	}
	for _, port := range earlier.Ports {
		p := newWatchedPort(Port{Name: port.Name, RDMAOnly: port.RDMAOnly})
		// Someone who lowers a speed on purpose needs a way to say so, and a reboot is that.
		if p.periods, p.checksum = slices.Clone(port.Periods), port.Checksum; earlier.BootID == m.bootID {
			p.fastest = port.FastestMbps
		}
		m.ports[port.Name] = p
	}
	for _, e := range earlier.Episodes {
		e.Open = e.Open && time.Since(earlier.Time) < longestRestart
		m.episodes = append(m.episodes, &episode{Episode: e})
	}
	m.time = earlier.Time
}

// Sample reads the ports, and the RDMA devices that are no port's.
func (m *Monitor) Sample(ports []Port) {
	ports = append(slices.Clip(ports), m.rdmaOnlyPorts()...)
	ports = ports[:min(len(ports), porthealth.MaxPorts)]
	exact := time.Now()
	now := exact.UTC().Truncate(time.Second)
	switch {
	case now.Before(m.time):
		// The clock has stepped back, so the times that are kept can no longer be told from those to come.
		m.time, m.ports, m.episodes = time.Time{}, map[string]*watchedPort{}, nil
	case !m.sampled.IsZero() && now.Sub(m.time)-exact.Sub(m.sampled) > porthealth.MostBehind:
		// The clock has stepped forward, so the episodes are dated too early, and no period may vouch for their true times.
		clear(m.ports)
	case now.Equal(m.time) && m.hasSampled():
		return
	}
	readings := m.readAll(ports, now)
	for i, port := range ports {
		p, r := m.ports[port.Name], readings[i]
		if r == nil {
			p.addPeriod(porthealth.Period{Since: p.watchedUntil(now), Until: now, Problem: "it does not answer"})
			p.last, p.lastAt, p.checksum = nil, now, ""
			clear(p.series)
			continue
		}
		checksum := p.checksumOf(r, m.bootID)
		if p.lastAt.IsZero() && checksum != "" && checksum == p.checksum && len(p.periods) > 0 {
			p.addPeriod(porthealth.Period{Since: p.periods[len(p.periods)-1].Until, Until: now, Lacks: []porthealth.Kind{porthealth.Discards, porthealth.Retransmits, porthealth.Paused}})
		} else if p.last == nil {
			// No time before a first reading is vouched for.
			p.lastAt = now
		}
		p.noteFailures(r, now)
		findings, period := p.compare(r, likeSpeed(ports, readings, i), now)
		for _, f := range findings {
			if f.key.counter != nil || m.watches(f.kind) {
				m.episodes.add(port.Name, f, now)
			}
		}
		p.addPeriod(period)
		p.checksum = checksum
	}
	m.time, m.sampled = now, exact
	m.episodes.closeQuiet(now)
	m.forget(ports)
}

// watches reports whether the table has a row of the kind. Without one, the link's state and speed make no episode of it either.
func (m *Monitor) watches(kind porthealth.Kind) bool {
	return slices.ContainsFunc(m.table, func(c Counter) bool { return c.Kind == kind })
}

func (m *Monitor) hasSampled() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(m.ports)), func(p *watchedPort) bool { return !p.lastAt.IsZero() })
}

func (p *watchedPort) watchedUntil(now time.Time) time.Time {
	if p.lastAt.IsZero() {
		return now
	}
	return p.lastAt
}

// rdmaOnlyPorts gives the RDMA devices that show their link layer as unknown, as EFA does.
func (m *Monitor) rdmaOnlyPorts() (ports []Port) {
	entries, _ := fs.ReadDir(m.hardware.Sysfs, "class/infiniband") // A machine without RDMA has no such folder.
	for _, entry := range entries {
		folder := "class/infiniband/" + entry.Name()
		if m.hardware.optional(folder+"/ports/1/link_layer") == "Unknown" {
			ports = append(ports, Port{Name: entry.Name(), Device: folder + "/device", RDMAOnly: true})
		}
	}
	return ports
}

// readAll reads the ports side by side. It gives nil for one that does not answer in time, and does not read that again until it has.
func (m *Monitor) readAll(ports []Port, now time.Time) []*reading {
	started := make([]bool, len(ports))
	for i, port := range ports {
		if m.ports[port.Name] == nil {
			m.ports[port.Name] = newWatchedPort(port)
		}
		p := m.ports[port.Name]
		if p.Port = port; p.pending == nil || len(p.pending) > 0 {
			result, resting := make(chan *reading, 1), p.resting(now)
			p.pending, started[i] = result, true
			go func() { result <- m.hardware.read(port, m.table, resting) }()
		}
	}
	timeout := time.NewTimer(readTimeout)
	defer timeout.Stop()
	readings, late := make([]*reading, len(ports)), false
	for i, port := range ports {
		if p := m.ports[port.Name]; started[i] && (!late || len(p.pending) > 0) {
			select {
			case readings[i] = <-p.pending:
				p.pending = nil
			case <-timeout.C:
				late = true
			}
		}
	}
	return readings
}

// likeSpeed gives the speed of the other cards of a port's make, if it is the only one that lacks that speed and there are at least three.
// Two that are slower together, or one beside a pair, are more likely on another network.
func likeSpeed(ports []Port, readings []*reading, index int) (slowest int64) {
	own, count := readings[index], 0
	for i, other := range readings {
		alike := ports[i].Driver == ports[index].Driver && ports[i].InfiniBand == ports[index].InfiniBand
		if i == index || other == nil || !own.onHost || !other.onHost || !alike || other.model != own.model || other.hasRDMA != own.hasRDMA {
			continue
		}
		if other.speed <= own.speed {
			return 0
		}
		if count++; slowest == 0 || other.speed < slowest {
			slowest = other.speed
		}
	}
	if count < 3 {
		return 0
	}
	return slowest
}

// forget keeps the report within its limits. A period must not outlast an episode that it has.
func (m *Monitor) forget(present []Port) {
	before := m.time.Add(-memory)
	lostUntil := m.episodes.forget(before)
	for name, p := range m.ports {
		p.periods = slices.DeleteFunc(p.periods, func(period porthealth.Period) bool {
			return period.Until.Before(before) || period.Until.Before(lostUntil[name])
		})
		if len(p.periods) > 0 && p.periods[0].Since.Before(lostUntil[name]) {
			p.periods[0].Since = lostUntil[name]
		}
		if slices.ContainsFunc(present, func(port Port) bool { return port.Name == name }) {
			continue
		}
		if p.last = nil; len(p.periods) == 0 || len(m.ports) > porthealth.MaxPorts {
			delete(m.ports, name)
		}
		clear(p.series)
	}
}

// Report gives all that is remembered. It shares nothing that will change.
func (m *Monitor) Report() *porthealth.Report {
	report := &porthealth.Report{Time: m.time, BootID: m.bootID}
	for _, name := range slices.Sorted(maps.Keys(m.ports)) {
		p := m.ports[name]
		report.Ports = append(report.Ports, porthealth.Port{
			Name: name, RDMAOnly: p.RDMAOnly, Periods: slices.Clone(p.periods), Checksum: p.checksum, FastestMbps: p.fastest,
		})
	}
	for _, e := range m.episodes {
		report.Episodes = append(report.Episodes, e.Episode)
	}
	return report
}
