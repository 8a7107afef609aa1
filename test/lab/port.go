package lab

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"
)

const (
	loopback = "127.0.0.1"

	// These ports lie below the ones that kernels hand to outgoing connections.
	firstPort = 20000
	portCount = 10000
)

// Port is a loopback TCP port for a child process. No other lab, in any process, takes it before
// Release, so it is still free when the child starts or starts again.
type Port struct {
	Number int
	// The UDP port of the same number is the reservation, which thus ends with this process.
	reservation net.PacketConn
}

// ReservePort finds a free port.
func ReservePort(ctx context.Context) (port Port, err error) {
	for range 100 {
		port.Number = firstPort + rand.IntN(portCount)
		if port.reservation, err = new(net.ListenConfig).ListenPacket(ctx, "udp", port.Address()); err != nil {
			continue
		}
		if err = port.probe(ctx); err == nil {
			return port, nil
		}
		port.Release()
	}
	return Port{}, fmt.Errorf("no free port on loopback: %w", err)
}

// probe fails if a program that is no lab's listens on the port.
func (p Port) probe(ctx context.Context) error {
	// A child that is forked while the listener is open has a copy of it until its program runs, which would keep the port busy.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", p.Address())
	if err != nil {
		return err
	}
	return listener.Close()
}

// Address gives the port as host:port.
func (p Port) Address() string { return net.JoinHostPort(loopback, strconv.Itoa(p.Number)) }

// Release lets others take the port.
func (p Port) Release() {
	if p.reservation != nil {
		_ = p.reservation.Close()
	}
}

func reservePorts(ctx context.Context, ports ...*Port) (err error) {
	for _, port := range ports {
		if *port, err = ReservePort(ctx); err != nil {
			return err
		}
	}
	return nil
}
