package simnic

// Event is something that a NIC counts.
type Event int

// The events. PausedMicroseconds is time for which the switch has held it back.
const (
	LinkLosses Event = iota
	BadFrames
	CorrectedBits
	Discards
	PauseStorms
	PausedMicroseconds
	Retransmits
	AckTimeouts
	RetriesExceeded
	CongestionNotices
)

// Driver has the counters that each event raises. Each is a file of the interface (net/), one of the RDMA device (rdma/), or a
// statistic (ethtool/).
type Driver struct {
	Name     string
	counters map[Event][]string
}

// Counts reports whether the driver shows the event at all.
func (d Driver) Counts(event Event) bool { return d.counters[event] != nil }

func newDriver(name string, own map[Event][]string) Driver {
	own[LinkLosses] = append(own[LinkLosses], "net/carrier_down_count")
	own[BadFrames] = append(own[BadFrames], "net/statistics/rx_crc_errors")
	return Driver{name, own}
}

// Plain has only the kernel's own counters.
func Plain() Driver {
	return newDriver("virtio_net", map[Event][]string{Discards: {"net/statistics/rx_missed_errors"}})
}

// MLX5 is that of ConnectX cards.
func MLX5() Driver {
	return newDriver("mlx5_core", map[Event][]string{
		LinkLosses: {"ethtool/link_down_events_phy"}, BadFrames: {"ethtool/rx_crc_errors_phy", "ethtool/rx_symbol_err_phy"},
		CorrectedBits: {"ethtool/rx_corrected_bits_phy"}, Discards: {"ethtool/rx_discards_phy"}, PauseStorms: {"ethtool/tx_pause_storm_error_events"},
		PausedMicroseconds: {"ethtool/rx_prio3_pause_duration"}, Retransmits: {"rdma/packet_seq_err", "rdma/out_of_sequence"},
		AckTimeouts: {"rdma/local_ack_timeout_err"}, RetriesExceeded: {"rdma/req_transport_retries_exceeded"},
		CongestionNotices: {"rdma/np_cnp_sent", "rdma/rp_cnp_handled", "rdma/np_ecn_marked_roce_packets"},
	})
}

// BNXT is that of Broadcom's cards.
func BNXT() Driver {
	return newDriver("bnxt_en", map[Event][]string{
		LinkLosses: {"ethtool/link_down_events"}, BadFrames: {"ethtool/rx_fec_uncorrectable_blocks"}, Discards: {"ethtool/rx_stat_discard"},
		PauseStorms: {"ethtool/continuous_pause_events"}, PausedMicroseconds: {"ethtool/pfc_pri3_rx_duration_us"},
		Retransmits: {"rdma/seq_err_naks_rcvd"}, AckTimeouts: {"rdma/to_retransmits"}, RetriesExceeded: {"rdma/max_retry_exceeded"},
		CongestionNotices: {"rdma/rx_cnp_pkts", "rdma/rx_ecn_marked_pkts"},
	})
}

// ICE is that of Intel's E810.
func ICE() Driver {
	return newDriver("ice", map[Event][]string{
		BadFrames: {"ethtool/illegal_bytes.nic"}, Discards: {"ethtool/rx_dropped.nic"}, Retransmits: {"rdma/RetransSegs"}, CongestionNotices: {"rdma/cnpHandled"},
	})
}

// Ionic is that of AMD's Pollara.
func Ionic() Driver {
	return newDriver("ionic", map[Event][]string{
		BadFrames: {"ethtool/frames_rx_bad_fcs"}, Discards: {"ethtool/frames_rx_dropped"}, PausedMicroseconds: {"ethtool/rx_pripause_3_1us_count"},
	})
}
