package host

import (
	"net/netip"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
)

// linkSource tells what sysfs does not.
type linkSource interface {
	// links gives the interfaces by name. With an error, it gives what could still be learned, or nil.
	links() (map[string]link, error)
}

type link struct {
	// address is the present hardware address, as sysfs writes it.
	address string
	ips     []netip.Addr
	// adminMACs has, by index, what a PF has been told that its VFs' addresses are.
	adminMACs map[int]mac.Addr
}

// noLinks goes with a tree that is not a live sysfs, of which this machine's kernel knows nothing.
type noLinks struct{}

func (noLinks) links() (map[string]link, error) { return nil, nil }
