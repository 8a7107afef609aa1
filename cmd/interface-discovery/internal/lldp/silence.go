package lldp

import "fmt"

const (
	causeNotOnHost = "the interface is not on the host; a pod may have it"
	causeLinkDown  = "the link is down"
)

// likelyCause explains why a link that is up gets no frame. The agent changes no setting itself, as a NIC's own LLDP may be
// what sets up lossless RoCE.
func likelyCause(name, driver string) string {
	const switchIsSilent = "the switch does not send LLDP on this port"
	switch driver {
	case "i40e":
		return fmt.Sprintf("the NIC's firmware takes the frames, unless `ethtool --set-priv-flags %s disable-fw-lldp on` is set", name)
	case "ice":
		return fmt.Sprintf("the NIC's firmware takes the frames, unless `ethtool --set-priv-flags %s fw-lldp-agent off` is set, which also stops its DCBX", name)
	case "mlx5_core":
		return "the NIC's firmware takes the frames (mlxconfig's LLDP_NB_RX_MODE, which its DCBX needs), a BlueField drops them, or " + switchIsSilent
	}
	return switchIsSilent
}
