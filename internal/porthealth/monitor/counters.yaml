# The counters that the agent reads on each port. A counter that a port lacks is skipped.
#
# source:     net is a file of the interface in /sys/class/net. rdma is a file of an RDMA device in /sys/class/infiniband/*/ports/1.
#             infiniband is a file of that folder too, and is read only on an InfiniBand port, in place of net and ethtool.
#             ethtool is a statistic of `ethtool -S`, and is read only for the given driver. Its name may have a *.
# kind:       What a rise means.
# per_minute: The least rise within a minute that is an episode. 0 turns the counter off.
# per_gbps:   If true, per_minute is for each Gb/s of the link's speed.
# bits:       The width of a counter that stops at its maximum.
#
# Each name is as the Linux driver's source spells it. The counters of congestion control (CNPs and ECN marks) are left out, since they
# rise on a healthy fabric. So is out_of_sequence, which rises under adaptive routing.

# Any driver. speed is no counter, so its row can only be turned off.
- {source: net, name: speed, kind: slow_link, per_minute: 1}
- {source: net, name: carrier_down_count, kind: link_down, per_minute: 1}
- {source: net, name: statistics/rx_crc_errors, kind: corrupt_frames, per_minute: 5}
- {source: net, name: statistics/rx_missed_errors, kind: discards, per_minute: 600}
- {source: net, name: statistics/rx_fifo_errors, kind: discards, per_minute: 600}

# Any InfiniBand port. port_xmit_wait is left out, since the length of its tick is not known.
- {source: infiniband, name: counters/link_downed, kind: link_down, per_minute: 1, bits: 8}
- {source: infiniband, name: counters/link_error_recovery, kind: corrupt_frames, per_minute: 5, bits: 8}
- {source: infiniband, name: counters/symbol_error, kind: corrupt_frames, per_minute: 5, bits: 16}
- {source: infiniband, name: counters/port_rcv_errors, kind: corrupt_frames, per_minute: 5, bits: 16}
- {source: infiniband, name: counters/local_link_integrity_errors, kind: corrupt_frames, per_minute: 1, bits: 4}
- {source: infiniband, name: counters/excessive_buffer_overrun_errors, kind: corrupt_frames, per_minute: 1, bits: 4}
- {source: infiniband, name: counters/port_xmit_discards, kind: discards, per_minute: 600, bits: 16}

# mlx5. Pause times are in microseconds: 6,000,000 is a tenth of the time.
- {source: ethtool, driver: mlx5_core, name: link_down_events_phy, kind: link_down, per_minute: 1}
- {source: ethtool, driver: mlx5_core, name: rx_symbol_err_phy, kind: corrupt_frames, per_minute: 5}
- {source: ethtool, driver: mlx5_core, name: rx_pcs_symbol_err_phy, kind: corrupt_frames, per_minute: 5}
# One bit in 10,000 is close to what FEC can mend.
- {source: ethtool, driver: mlx5_core, name: rx_corrected_bits_phy, kind: fec_corrections, per_minute: 6000000, per_gbps: true}
- {source: ethtool, driver: mlx5_core, name: module_high_temp, kind: optic_alarm, per_minute: 1}
- {source: ethtool, driver: mlx5_core, name: module_bad_shorted, kind: optic_alarm, per_minute: 1}
- {source: ethtool, driver: mlx5_core, name: tx_pause_storm_error_events, kind: pause_storm, per_minute: 1}
- {source: ethtool, driver: mlx5_core, name: rx_discards_phy, kind: discards, per_minute: 600}
- {source: ethtool, driver: mlx5_core, name: "*_pause_duration", kind: paused, per_minute: 6000000}
- {source: rdma, name: hw_counters/req_transport_retries_exceeded, kind: timeouts, per_minute: 1}
- {source: rdma, name: hw_counters/local_ack_timeout_err, kind: timeouts, per_minute: 60}
- {source: rdma, name: hw_counters/packet_seq_err, kind: retransmits, per_minute: 600}
- {source: rdma, name: hw_counters/roce_adp_retrans, kind: retransmits, per_minute: 600}

# bnxt. Newer kernels give to_retransmits and seq_err_naks_rcvd the names that mlx5 has.
- {source: ethtool, driver: bnxt_en, name: link_down_events, kind: link_down, per_minute: 1}
- {source: ethtool, driver: bnxt_en, name: rx_fec_uncorrectable_blocks, kind: corrupt_frames, per_minute: 5}
- {source: ethtool, driver: bnxt_en, name: rx_pcs_symbol_err, kind: corrupt_frames, per_minute: 5}
- {source: ethtool, driver: bnxt_en, name: continuous_pause_events, kind: pause_storm, per_minute: 1}
- {source: ethtool, driver: bnxt_en, name: rx_stat_discard, kind: discards, per_minute: 600}
- {source: ethtool, driver: bnxt_en, name: "pfc_pri*_duration_us", kind: paused, per_minute: 6000000}
- {source: rdma, name: hw_counters/max_retry_exceeded, kind: timeouts, per_minute: 1}
- {source: rdma, name: hw_counters/to_retransmits, kind: timeouts, per_minute: 60}
- {source: rdma, name: hw_counters/seq_err_naks_rcvd, kind: retransmits, per_minute: 600}

# ice. It counts pause frames, but not the time for which it was paused.
- {source: ethtool, driver: ice, name: illegal_bytes.nic, kind: corrupt_frames, per_minute: 5}
- {source: ethtool, driver: ice, name: rx_dropped.nic, kind: discards, per_minute: 600}
- {source: rdma, name: hw_counters/RetransSegs, kind: retransmits, per_minute: 600}

# ionic. Its firmware names its RDMA counters, so none is listed.
- {source: ethtool, driver: ionic, name: frames_rx_bad_fcs, kind: corrupt_frames, per_minute: 5}
- {source: ethtool, driver: ionic, name: frames_rx_dropped, kind: discards, per_minute: 600}
- {source: ethtool, driver: ionic, name: hw_rx_dropped, kind: discards, per_minute: 600}
- {source: ethtool, driver: ionic, name: "*pause_*1us_count", kind: paused, per_minute: 6000000}

# EFA. Its transport retransmits as a matter of course, and it shows nothing of its link.
- {source: rdma, name: hw_counters/rx_drops, kind: discards, per_minute: 600}
- {source: rdma, name: hw_counters/retrans_pkts, kind: retransmits, per_minute: 60000}
- {source: rdma, name: hw_counters/retrans_timeout_events, kind: timeouts, per_minute: 600}
- {source: rdma, name: hw_counters/unresponsive_remote_events, kind: timeouts, per_minute: 1}
- {source: rdma, name: hw_counters/impaired_remote_conn_events, kind: timeouts, per_minute: 1}
