package lldp

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net"
	"os"
	"reflect"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/fabricjobs/otelcol-cloudvision/cmd/interface-discovery/internal/host"
	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
)

const (
	// framesPerSecond is the most that one port is read. The kernel drops the rest of a flood.
	framesPerSecond = 100
	maxFrameSize    = 2048
	// After a burst, what the ports hear changes the inventory once in an interval, however their neighbours flap.
	reportBurst    = 5
	reportInterval = 20 * time.Second
)

// Listener adds to a scanner's inventory what each physical port hears. Only Watch may run at the same time as another of its methods.
type Listener struct {
	scanner *host.Scanner
	network network
	logger  *slog.Logger
	readers sync.WaitGroup

	mu      sync.Mutex
	ports   map[string]*port
	ownMACs map[string]bool
	// reported has what the inventory says of each port, which may lag behind what it hears.
	reported map[string]*interfacestate.LLDP
	// unavailable is set for good once no socket may be opened.
	unavailable bool
}

// network is the live interfaces, which a made-up sysfs does not change.
type network interface {
	interfaces() ([]net.Interface, error)
	// listen gives a socket from which each read is one LLDP frame.
	listen(link *net.Interface, hasMaster bool) (io.ReadCloser, error)
}

type port struct {
	neighbors
	causeOfSilence string
	// socket is nil unless the port is listened on. It is bound to boundTo.
	socket  io.ReadCloser
	boundTo binding
}

type binding struct {
	index     int
	hasMaster bool
}

// NewListener opens no socket before the first Scan. Close it afterwards.
func NewListener(scanner *host.Scanner, logger *slog.Logger) *Listener {
	return &Listener{scanner: scanner, network: kernel{}, logger: logger, ports: map[string]*port{}, reported: map[string]*interfacestate.LLDP{}}
}

// Close stops listening.
func (l *Listener) Close() {
	l.mu.Lock()
	for _, p := range l.ports {
		p.close()
	}
	l.mu.Unlock()
	l.readers.Wait()
}

// Restore takes the neighbours, too, from an earlier process's inventory.
func (l *Listener) Restore(earlier []interfacestate.Interface) {
	l.scanner.Restore(earlier)
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, pf := range earlier {
		if pf.LLDP != nil && l.port(pf.Name).restore(pf.LLDP, time.Now()) {
			l.reported[pf.Name] = pf.LLDP
		}
	}
}

// Scan also makes the sockets follow the ports.
func (l *Listener) Scan() (host.Inventory, error) {
	inventory, err := l.scanner.Scan()
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil && !l.unavailable {
		l.follow(inventory)
	}
	for i := 0; i < len(inventory.Interfaces) && !l.unavailable; i++ {
		inventory.Interfaces[i].LLDP = l.reported[inventory.Interfaces[i].Name]
	}
	return inventory, err
}

// Watch also calls changed when what a port hears has changed.
func (l *Listener) Watch(ctx context.Context, changed func()) {
	var links sync.WaitGroup
	defer links.Wait()
	links.Go(func() { l.scanner.Watch(ctx, changed) })
	l.watchReports(ctx, changed)
}

func (l *Listener) watchReports(ctx context.Context, changed func()) {
	limiter := rate.NewLimiter(rate.Every(reportInterval), reportBurst)
	for tick := time.Tick(time.Second); ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-tick:
			if l.updateReports(silentAfter, limiter.Allow) {
				changed()
			}
		}
	}
}

// Survey listens for the given time, and takes a port that has heard nothing by then for silent.
func (l *Listener) Survey(ctx context.Context, wait time.Duration) (host.Inventory, error) {
	if inventory, err := l.Scan(); err != nil || l.unavailable {
		return inventory, err
	}
	select {
	case <-ctx.Done():
	case <-time.After(wait):
	}
	l.updateReports(0, func() bool { return true })
	return l.Scan()
}

// updateReports reports whether they changed.
func (l *Listener) updateReports(wait time.Duration, mayChange func() bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	next := map[string]*interfacestate.LLDP{}
	for name, p := range l.ports {
		if report := p.report(time.Now(), wait, p.causeOfSilence); report != nil {
			next[name] = report
		}
	}
	if l.unavailable || reflect.DeepEqual(next, l.reported) || !mayChange() {
		return false
	}
	for name, report := range next {
		if !reflect.DeepEqual(report, l.reported[name]) {
			l.logger.Info("LLDP", "interface", name, "state", report.State, "detail", report.Detail())
		}
	}
	l.reported = next
	return true
}

// The methods below need mu held, but for read.

func (l *Listener) port(name string) *port {
	if l.ports[name] == nil {
		l.ports[name] = &port{}
	}
	return l.ports[name]
}

func (l *Listener) follow(inventory host.Inventory) {
	live, err := l.network.interfaces()
	if err != nil {
		l.logger.Warn("Cannot list the interfaces; LLDP is listened to on the same ones as before", "error", err)
		return
	}
	links := map[string]*net.Interface{}
	for i := range live {
		links[live[i].Name] = &live[i]
	}
	l.ownMACs = map[string]bool{}
	for _, pf := range inventory.Interfaces {
		l.ownMACs[pf.MAC] = true
		for _, vf := range pf.VFs {
			l.ownMACs[vf.MAC] = true
		}
	}
	gone := maps.Clone(l.ports)
	for _, physical := range l.scanner.PhysicalPorts() {
		if physical.InfiniBand {
			continue
		}
		delete(gone, physical.Name)
		if err := l.followPort(physical, links[physical.Name]); errors.Is(err, os.ErrPermission) || errors.Is(err, errors.ErrUnsupported) {
			l.logger.Warn("Not listening to LLDP, so no switch port is learned. That takes NET_RAW in the container, "+
				"and cap_net_raw=p on this program's file", "error", err)
			l.unavailable = true
			return
		}
	}
	for name, p := range gone {
		p.close()
		delete(l.ports, name)
	}
}

// followPort takes a nil link if the host has no interface of the port's name.
func (l *Listener) followPort(physical host.PhysicalPort, link *net.Interface) (err error) {
	p := l.port(physical.Name)
	if p.socket != nil && (link == nil || p.boundTo != (binding{link.Index, physical.HasMaster})) {
		p.close()
	}
	if link != nil {
		if l.ownMACs[link.HardwareAddr.String()] = true; p.socket == nil {
			err = l.open(p, link, physical.HasMaster)
		}
	}
	hearing := p.socket != nil && link.Flags&net.FlagRunning != 0
	p.taken = link == nil || p.taken && hearing
	switch p.setHearing(hearing, time.Now()); {
	case link == nil:
		p.causeOfSilence = causeNotOnHost
	case err != nil:
		p.causeOfSilence = err.Error()
	case !hearing:
		p.causeOfSilence = causeLinkDown
	default:
		p.causeOfSilence = likelyCause(physical.Name, physical.Driver)
	}
	return err
}

func (l *Listener) open(p *port, link *net.Interface, hasMaster bool) error {
	socket, err := l.network.listen(link, hasMaster)
	if err == nil {
		p.socket, p.boundTo = socket, binding{link.Index, hasMaster}
		l.readers.Go(func() { l.read(p, socket) })
	}
	return err
}

func (p *port) close() {
	if p.socket != nil {
		_ = p.socket.Close() // Nothing was written to it.
		p.socket = nil
	}
}

// read closes the socket after an error, for the next scan to open anew. The kernel unbinds it for good when its interface
// moves into a pod, though that may be back under the same index before any scan.
func (l *Listener) read(p *port, socket io.Reader) {
	buffer, limiter := make([]byte, maxFrameSize), rate.NewLimiter(framesPerSecond, framesPerSecond)
	for open := true; open; time.Sleep(limiter.Reserve().Delay()) {
		size, err := socket.Read(buffer)
		l.mu.Lock()
		switch f, ok := parse(buffer[:max(size, 0)]); {
		case p.socket != socket:
			open = false
		case err != nil:
			p.close()
			p.setHearing(false, time.Now())
			open = false
		case ok && !l.ownMACs[f.source] && !l.ownMACs[f.ChassisID]:
			p.hear(f, time.Now())
		}
		l.mu.Unlock()
	}
}
