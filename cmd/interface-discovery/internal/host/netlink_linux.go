package host

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
)

const dumpAttempts = 5

func linkSourceFor(root string) linkSource {
	if !isLive(root) {
		return noLinks{}
	}
	return kernelLinks{}
}

func isLive(root string) bool {
	var filesystem unix.Statfs_t
	return unix.Statfs(filepath.Join(root, "class", "net"), &filesystem) == nil && filesystem.Type == unix.SYSFS_MAGIC
}

// kernelLinks reads rtnetlink, which takes no privileges.
type kernelLinks struct{}

func (kernelLinks) links() (map[string]link, error) {
	// This dump leaves out the VFs, so it works where a PF has too many for the one below.
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, fmt.Errorf("listing links: %w", err)
	}
	addresses, err := dump(func() ([]netlink.Addr, error) { return netlink.AddrList(nil, netlink.FAMILY_ALL) })
	if err != nil {
		return nil, fmt.Errorf("listing IP addresses: %w", err)
	}
	detailed, err := dump(netlink.LinkList)
	if err != nil {
		err = fmt.Errorf("listing VFs: %w", err)
	}
	return joinLinks(interfaces, addresses, detailed), err
}

// dump asks again when the kernel's list changed while it was being read.
func dump[T any](list func() ([]T, error)) ([]T, error) {
	for attempt := 1; ; attempt++ {
		items, err := list()
		if attempt == dumpAttempts || !errors.Is(err, netlink.ErrDumpInterrupted) {
			return items, err
		}
	}
}

func joinLinks(interfaces []net.Interface, addresses []netlink.Addr, detailed []netlink.Link) map[string]link {
	ips := map[int][]netip.Addr{}
	for _, address := range addresses {
		ip, _ := netip.AddrFromSlice(address.IP)
		ip = ip.Unmap()
		// Privacy addresses change daily. For IPv4, the same flag only marks a secondary address.
		if ip.IsGlobalUnicast() && (ip.Is4() || address.Flags&(unix.IFA_F_TEMPORARY|unix.IFA_F_DADFAILED) == 0) {
			ips[address.LinkIndex] = append(ips[address.LinkIndex], ip)
		}
	}
	adminMACs := map[int]map[int]mac.Addr{}
	for _, detail := range detailed {
		if pf := detail.Attrs(); len(pf.Vfs) > 0 {
			adminMACs[pf.Index] = map[int]mac.Addr{}
			for _, vf := range pf.Vfs {
				adminMACs[pf.Index][vf.ID], _ = mac.FromBytes(vf.Mac) // An unusable address reads as unknown.
			}
		}
	}
	links := make(map[string]link, len(interfaces))
	for _, i := range interfaces {
		links[i.Name] = link{address: i.HardwareAddr.String(), ips: ips[i.Index], adminMACs: adminMACs[i.Index]}
	}
	return links
}

// watchLinks calls changed whenever a link or an address may have changed, until ctx ends.
// It goes with a made-up sysfs too, since LLDP is listened to on the live interfaces.
func watchLinks(ctx context.Context, changed func()) error {
	socket, err := nl.Subscribe(unix.NETLINK_ROUTE, unix.RTNLGRP_LINK, unix.RTNLGRP_IPV4_IFADDR, unix.RTNLGRP_IPV6_IFADDR)
	if err != nil {
		return fmt.Errorf("subscribing to link events: %w", err)
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, socket.Close)()
	for {
		// What an event says does not matter, nor that some were lost: a scan reads everything anew.
		_, _, err := socket.Receive()
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil && !errors.Is(err, unix.ENOBUFS):
			return fmt.Errorf("receiving link events: %w", err)
		}
		changed()
	}
}
