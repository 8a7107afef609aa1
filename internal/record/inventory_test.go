package record

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
)

func TestRestoreBusyVFs(t *testing.T) {
	free := Interface{Name: "vf0", MAC: mac.Addr{2, 1}, IPs: []netip.Addr{netip.MustParseAddr("192.0.2.1")}, PCIAddress: "3b.2", RDMADevice: "mlx5_2"}
	readdressed := free
	readdressed.MAC = mac.Addr{2, 9}
	renamed := Interface{Name: "vf9", MAC: mac.Addr{2, 9}, PCIAddress: "3b.2"}
	for name, c := range map[string]struct{ listed, want Interface }{
		"a busy VF":                       {Interface{PCIAddress: "3b.2"}, free},
		"a nameless VF keeps its new MAC": {Interface{PCIAddress: "3b.2", MAC: mac.Addr{2, 9}}, readdressed},
		"a free VF is as it is listed":    {renamed, renamed},
		"a VF that was never seen free":   {Interface{PCIAddress: "3b.3"}, Interface{PCIAddress: "3b.3"}},
		"no PCI address":                  {Interface{Name: "x"}, Interface{Name: "x"}},
	} {
		assert.Equal(t, []Interface{c.want}, RestoreBusyVFs([]Interface{c.listed}, []Interface{{Name: "usb0", MAC: mac.Addr{2, 7}}, free}), name)
	}
}
