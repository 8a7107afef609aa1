package lldp

import (
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"

	"github.com/mdlayher/packet"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// kernel is the network of the process's own namespace.
type kernel struct{}

func (kernel) interfaces() ([]net.Interface, error) { return net.Interfaces() }

func (kernel) listen(link *net.Interface, hasMaster bool) (io.ReadCloser, error) {
	// Open vSwitch and bonds take a member's frames before a socket for one protocol gets them. One for all protocols runs its
	// filter on every packet, so it is kept to such ports.
	protocol := etherTypeLLDP
	if hasMaster {
		protocol = unix.ETH_P_ALL
	}
	program, err := bpf.Assemble(filter())
	if err != nil {
		return nil, fmt.Errorf("assembling the filter: %w", err)
	}
	var conn *packet.Conn
	if err := withNetRaw(func() (err error) {
		conn, err = packet.Listen(link, packet.Raw, protocol, &packet.Config{Filter: program})
		return err
	}); err != nil {
		return nil, fmt.Errorf("opening a packet socket: %w", err)
	}
	if err := subscribe(conn); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return socket{conn}, nil
}

// filter takes the incoming LLDP frames that are for a link-local group. The kernel has already taken off one VLAN tag.
func filter() []bpf.Instruction {
	return []bpf.Instruction{
		bpf.LoadAbsolute{Off: 12, Size: 2},
		bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: etherTypeLLDP, SkipTrue: 5},
		bpf.LoadAbsolute{Off: 0, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: 0x0180c200, SkipTrue: 3},
		bpf.LoadExtension{Num: bpf.ExtType},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.PACKET_OUTGOING, SkipTrue: 1},
		bpf.RetConstant{Val: maxFrameSize},
		bpf.RetConstant{Val: 0},
	}
}

func subscribe(conn *packet.Conn) error {
	// The NIC would filter out a group that nobody has joined.
	for _, last := range []byte{0x0e, 0x03, 0x00} {
		if err := conn.JoinGroup(net.HardwareAddr{0x01, 0x80, 0xc2, 0, 0, last}); err != nil {
			return err
		}
	}
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Control(func(fd uintptr) {
		// This spares the kernel a copy of each packet that the host sends. Before Linux 4.20 the filter alone drops them.
		_ = unix.SetsockoptInt(int(fd), unix.SOL_PACKET, unix.PACKET_IGNORE_OUTGOING, 1)
	})
}

// withNetRaw raises CAP_NET_RAW for one call, if it is permitted. The program's file only permits it, since a program whose
// file makes it effective cannot start in a container that lacks it.
func withNetRaw(call func() error) error {
	// Capabilities are a thread's own.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	header := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var before [2]unix.CapUserData
	if err := unix.Capget(header, &before[0]); err != nil {
		return err
	}
	raised := before
	raised[0].Effective |= before[0].Permitted & (1 << unix.CAP_NET_RAW)
	if err := unix.Capset(header, &raised[0]); err != nil {
		return err
	}
	return errors.Join(call(), unix.Capset(header, &before[0]))
}

// socket can only be read.
type socket struct{ conn *packet.Conn }

func (s socket) Read(buffer []byte) (int, error) {
	size, _, err := s.conn.ReadFrom(buffer)
	return size, err
}

func (s socket) Close() error { return s.conn.Close() }
