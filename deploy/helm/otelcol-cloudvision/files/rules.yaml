# Recording rules that give each job's traffic, drops, GPU use and ports. See docs/prometheus.md.
#
# A NIC is known by `instance`, which must be the node's name, and `pciAddr`. In every join, the side
# that must be unique is first reduced to one series, so a NIC with two jobs is counted for both and
# fails no rule. The rules are one group because each needs those above it.
groups:
  - name: fabric-jobs
    rules:
      # The map, in the exporters' own labels. `without (instance)` merges collectors that report the same, as around a restart.

      - record: fabric_job:nic:held
        expr: |
          group by (fabric_job_key, fabric_job_name, fabric_job_kind, k8s_namespace_name, instance, pciAddr) (
            label_replace(label_replace(
              group without (instance) (fabric_job_nic_info{fabric_nic_pci_address!=""}),
              "instance", "$1", "k8s_node_name", "(.*)"),
              "pciAddr", "$1", "fabric_nic_pci_address", "(.*)")
          )

      # A job on the host's network, with no NICs of its own there, uses the node's PFs.
      - record: fabric_job:host:held
        expr: |
          group by (fabric_job_key, fabric_job_name, fabric_job_kind, k8s_namespace_name, instance) (
            label_replace(group without (instance) (fabric_job_pod_info{fabric_job_host_network="true"}), "instance", "$1", "k8s_node_name", "(.*)")
          )
          unless on (fabric_job_key, instance) fabric_job:nic:held

      # Without fabric_node_nic_info, which the example leaves out, this has no VFs. The rules below then take held VFs from fabric_job_nic_info.
      - record: fabric_nic:netdev:info
        expr: |
          group by (instance, pciAddr, device, fabric_nic_parent) (
            label_replace(label_replace(label_replace(
              group without (instance) (fabric_node_port_info{fabric_nic_pci_address!=""} or fabric_node_nic_info{fabric_nic_pci_address!=""}),
              "instance", "$1", "k8s_node_name", "(.*)"),
              "pciAddr", "$1", "fabric_nic_pci_address", "(.*)"),
              "device", "$1", "fabric_nic_name", "(.*)")
          )

      - record: fabric_nic:rdma_device:info
        expr: |
          group by (instance, pciAddr, device) (
            label_replace(label_replace(label_replace(
              group without (instance) (
                fabric_node_port_info{fabric_nic_pci_address!="", fabric_nic_rdma_device!=""}
                or fabric_node_nic_info{fabric_nic_pci_address!="", fabric_nic_rdma_device!=""}
                or fabric_job_nic_info{fabric_nic_pci_address!="", fabric_nic_rdma_device!=""}
              ),
              "instance", "$1", "k8s_node_name", "(.*)"),
              "pciAddr", "$1", "fabric_nic_pci_address", "(.*)"),
              "device", "$1", "fabric_nic_rdma_device", "(.*)")
          )

      # Each NIC. node_exporter cannot see a VF that is inside a pod, so the SR-IOV exporter comes first.
      # The SR-IOV Network Operator's own ServiceMonitor has the node's name in `node`.

      - record: fabric_nic:receive_bytes:rate2m
        expr: |
          max by (instance, pciAddr) (label_replace(rate(sriov_vf_rx_bytes[2m]), "instance", "$1", "node", "(.+)"))
          or
          max by (instance, pciAddr) (
            fabric_nic:netdev:info * on (instance, device) group_left ()
            max by (instance, device) (rate(node_network_receive_bytes_total[2m]))
          )
      - record: fabric_nic:transmit_bytes:rate2m
        expr: |
          max by (instance, pciAddr) (label_replace(rate(sriov_vf_tx_bytes[2m]), "instance", "$1", "node", "(.+)"))
          or
          max by (instance, pciAddr) (
            fabric_nic:netdev:info * on (instance, device) group_left ()
            max by (instance, device) (rate(node_network_transmit_bytes_total[2m]))
          )
      - record: fabric_nic:receive_drops:rate2m
        expr: |
          max by (instance, pciAddr) (label_replace(rate(sriov_vf_rx_dropped[2m]), "instance", "$1", "node", "(.+)"))
          or
          max by (instance, pciAddr) (
            fabric_nic:netdev:info * on (instance, device) group_left ()
            max by (instance, device) (rate(node_network_receive_drop_total[2m]))
          )
      - record: fabric_nic:transmit_drops:rate2m
        expr: |
          max by (instance, pciAddr) (label_replace(rate(sriov_vf_tx_dropped[2m]), "instance", "$1", "node", "(.+)"))
          or
          max by (instance, pciAddr) (
            fabric_nic:netdev:info * on (instance, device) group_left ()
            max by (instance, device) (rate(node_network_transmit_drop_total[2m]))
          )

      # RDMA bypasses the kernel's network stack. Some drivers count it in the rates above too, so do not add the two.
      - record: fabric_nic:rdma_receive_bytes:rate2m
        expr: |
          max by (instance, pciAddr) (
            fabric_nic:rdma_device:info * on (instance, device) group_left ()
            sum by (instance, device) (max by (instance, device, port) (rate(node_infiniband_port_data_received_bytes_total[2m])))
          )
      - record: fabric_nic:rdma_transmit_bytes:rate2m
        expr: |
          max by (instance, pciAddr) (
            fabric_nic:rdma_device:info * on (instance, device) group_left ()
            sum by (instance, device) (max by (instance, device, port) (rate(node_infiniband_port_data_transmitted_bytes_total[2m])))
          )

      # Each job.

      - record: fabric_job:receive_bytes:rate2m
        expr: |
          sum by (fabric_job_key, fabric_job_name, fabric_job_kind, k8s_namespace_name) (
            fabric_job:nic:held * on (instance, pciAddr) group_left () fabric_nic:receive_bytes:rate2m
            or
            fabric_job:host:held * on (instance) group_left ()
            sum by (instance) (fabric_nic:receive_bytes:rate2m and on (instance, pciAddr) fabric_nic:netdev:info{fabric_nic_parent=""})
          )
      - record: fabric_job:transmit_bytes:rate2m
        expr: |
          sum by (fabric_job_key, fabric_job_name, fabric_job_kind, k8s_namespace_name) (
            fabric_job:nic:held * on (instance, pciAddr) group_left () fabric_nic:transmit_bytes:rate2m
            or
            fabric_job:host:held * on (instance) group_left ()
            sum by (instance) (fabric_nic:transmit_bytes:rate2m and on (instance, pciAddr) fabric_nic:netdev:info{fabric_nic_parent=""})
          )
      - record: fabric_job:receive_drops:rate2m
        expr: |
          sum by (fabric_job_key, fabric_job_name, fabric_job_kind, k8s_namespace_name) (
            fabric_job:nic:held * on (instance, pciAddr) group_left () fabric_nic:receive_drops:rate2m
            or
            fabric_job:host:held * on (instance) group_left ()
            sum by (instance) (fabric_nic:receive_drops:rate2m and on (instance, pciAddr) fabric_nic:netdev:info{fabric_nic_parent=""})
          )
      - record: fabric_job:transmit_drops:rate2m
        expr: |
          sum by (fabric_job_key, fabric_job_name, fabric_job_kind, k8s_namespace_name) (
            fabric_job:nic:held * on (instance, pciAddr) group_left () fabric_nic:transmit_drops:rate2m
            or
            fabric_job:host:held * on (instance) group_left ()
            sum by (instance) (fabric_nic:transmit_drops:rate2m and on (instance, pciAddr) fabric_nic:netdev:info{fabric_nic_parent=""})
          )
      - record: fabric_job:rdma_receive_bytes:rate2m
        expr: |
          sum by (fabric_job_key, fabric_job_name, fabric_job_kind, k8s_namespace_name) (
            fabric_job:nic:held * on (instance, pciAddr) group_left () fabric_nic:rdma_receive_bytes:rate2m
            or
            fabric_job:host:held * on (instance) group_left ()
            sum by (instance) (fabric_nic:rdma_receive_bytes:rate2m and on (instance, pciAddr) fabric_nic:netdev:info{fabric_nic_parent=""})
          )
      - record: fabric_job:rdma_transmit_bytes:rate2m
        expr: |
          sum by (fabric_job_key, fabric_job_name, fabric_job_kind, k8s_namespace_name) (
            fabric_job:nic:held * on (instance, pciAddr) group_left () fabric_nic:rdma_transmit_bytes:rate2m
            or
            fabric_job:host:held * on (instance) group_left ()
            sum by (instance) (fabric_nic:rdma_transmit_bytes:rate2m and on (instance, pciAddr) fabric_nic:netdev:info{fabric_nic_parent=""})
          )

      # dcgm-exporter names each GPU's pod. A scrape job that sets `pod` itself, as a ServiceMonitor does, renames that to `exported_pod`.
      - record: fabric_gpu:utilization:percent
        expr: |
          max by (k8s_namespace_name, k8s_pod_name, UUID) (
            label_replace(label_replace(DCGM_FI_DEV_GPU_UTIL{exported_pod=""},
              "k8s_namespace_name", "$1", "namespace", "(.*)"), "k8s_pod_name", "$1", "pod", "(.*)")
            or
            label_replace(label_replace(DCGM_FI_DEV_GPU_UTIL{exported_pod!=""},
              "k8s_namespace_name", "$1", "exported_namespace", "(.*)"), "k8s_pod_name", "$1", "exported_pod", "(.*)")
          )
          * on (k8s_namespace_name, k8s_pod_name) group_left (fabric_job_key, fabric_job_name, fabric_job_kind)
          topk by (k8s_namespace_name, k8s_pod_name) (1, fabric_job_pod_info)
      - record: fabric_job:gpu_utilization:avg
        expr: |
          avg by (fabric_job_key, fabric_job_name, fabric_job_kind, k8s_namespace_name) (fabric_gpu:utilization:percent)

      # Physical ports. A port is known by `instance` and `device`, as in node_exporter.

      # `switch` is a switch's name without its domain, unless that would make two switches one.
      - record: fabric_switch:name:info
        expr: |
          (
            label_replace(group by (fabric_switch_name) (fabric_node_port_info{fabric_switch_name=~`([^.:]*[a-zA-Z][^.:]*)\..*`}),
              "switch", "$1", "fabric_switch_name", `([^.]*).*`)
            and on (switch) 1 == count by (switch) (label_replace(group by (fabric_switch_name) (fabric_node_port_info{fabric_switch_name=~`([^.:]*[a-zA-Z][^.:]*)\..*`}),
              "switch", "$1", "fabric_switch_name", `([^.]*).*`))
          )
          or on (fabric_switch_name) label_replace(group by (fabric_switch_name) (fabric_node_port_info), "switch", "$1", "fabric_switch_name", "(.*)")

      - record: fabric_port:info
        expr: |
          topk by (instance, device) (1,
            group by (instance, device, fabric_nic_mac, fabric_nic_guid, fabric_nic_bond, fabric_port_index, fabric_port_management,
                fabric_switch_name, fabric_switch_port, fabric_switch_management_address, fabric_cable_stale) (
              label_replace(label_replace(group without (instance) (fabric_node_port_info),
                "instance", "$1", "k8s_node_name", "(.*)"),
                "device", "$1", "fabric_nic_name", "(.*)")
            )
          ) * on (fabric_switch_name) group_left (switch) fabric_switch:name:info

      - record: fabric_job:port:info
        expr: |
          group by (fabric_job_key, fabric_job_name, fabric_job_kind, k8s_namespace_name, instance, device, inferred) (
            label_replace(label_replace(label_replace(
              group without (instance) (fabric_job_port_info),
              "instance", "$1", "k8s_node_name", "(.*)"),
              "device", "$1", "fabric_nic_name", "(.*)"),
              "inferred", "$1", "fabric_port_inferred", "(.*)")
          )
          * on (instance, device) group_left (fabric_nic_mac, fabric_nic_guid, switch, fabric_switch_name, fabric_switch_port, fabric_cable_stale) fabric_port:info

      # The port of each NIC: a VF's PF, or the NIC itself. During a rollout, two collectors may know one VF by different names.
      - record: fabric_nic:port:info
        expr: |
          topk by (instance, pciAddr) (1, group by (instance, pciAddr, device) (
            label_replace(
              topk by (instance, pciAddr) (1, fabric_nic:netdev:info)
              or label_replace(label_replace(
                group without (instance) (fabric_job_nic_info{fabric_nic_pci_address!="", fabric_nic_parent!=""}),
                "instance", "$1", "k8s_node_name", "(.*)"),
                "pciAddr", "$1", "fabric_nic_pci_address", "(.*)"),
              "device", "$1", "fabric_nic_parent", "(.+)")
          ))

      # What hurts on each port. rate() drops a series' name, so where one rule takes several counters the name goes into `counter` first.

      # The second pair is mlx5's, and the last ice's.
      - record: fabric_port:drops:rate2m
        expr: |
          sum by (instance, device) (
            max by (instance, device, counter) (rate(label_replace(
              {__name__=~"node_network_(receive|transmit)_drop_total|node_ethtool_(received|transmitted)_discards_phy|node_ethtool_received_dropped_nic"},
              "counter", "$1", "__name__", "(.+)")[2m:]))
          ) and on (instance, device) fabric_port:info
      # Link-level and priority flow control, as mlx5, bnxt and ice count them.
      - record: fabric_port:pause_frames:rate2m
        expr: |
          sum by (instance, device) (
            max by (instance, device, counter) (rate(label_replace(
              {__name__=~"node_ethtool_(received|transmitted)_(pause_ctrl_phy|prio[0-7]_pause|pause_frames|pfc_frames)|node_ethtool_link_xoff_(received|transmitted)_nic"},
              "counter", "$1", "__name__", "(.+)")[2m:]))
          ) and on (instance, device) fabric_port:info
      # These two add up the RDMA devices of a PF and its VFs.
      - record: fabric_port:congestion_notifications:rate2m
        expr: |
          sum by (instance, device) (
            fabric_nic:port:info
            * on (instance, pciAddr) group_left ()
            max by (instance, pciAddr) (fabric_nic:rdma_device:info * on (instance, device) group_left () sum by (instance, device) (
            max by (instance, device, port, counter) (rate(label_replace(
              {__name__=~"node_infiniband_(np_cnp_packets_sent|rp_cnp_packets_handled)_total"},
              "counter", "$1", "__name__", "(.+)")[2m:]))
            ))
          )
      - record: fabric_port:rdma_retransmits:rate2m
        expr: |
          sum by (instance, device) (
            fabric_nic:port:info
            * on (instance, pciAddr) group_left ()
            max by (instance, pciAddr) (fabric_nic:rdma_device:info * on (instance, device) group_left () sum by (instance, device) (
            max by (instance, device, port, counter) (rate(label_replace(
              {__name__=~"node_infiniband_(roce_adp_retransmits|local_ack_timeout_errors|packet_sequence_errors|implied_nak_seq_errors)_total"},
              "counter", "$1", "__name__", "(.+)")[2m:]))
            ))
          )
      # A flap is two changes. The RDMA device may still be in view when a pod has taken the interface.
      - record: fabric_port:link_flaps:increase15m
        expr: |
          (
            max by (instance, device) (increase(node_network_carrier_changes_total[15m])) / 2
            or
            max by (instance, device) (
              fabric_nic:netdev:info * on (instance, pciAddr) group_left () max by (instance, pciAddr) (
                fabric_nic:rdma_device:info * on (instance, device) group_left ()
                max by (instance, device) (increase(node_infiniband_link_downed_total[15m]))
              )
            )
          ) and on (instance, device) fabric_port:info

      # The switch's own counters, both ways together. `target` is the exporter's name or address for the switch, without a TCP port.

      # gnmic puts its metric-prefix and the subscription's name before OpenConfig's path.
      - record: fabric_switch:counter:rate2m
        labels: {exporter: gnmic}
        expr: |
          sum by (target, switch_port, counter) (max by (target, switch_port, counter, name) (
            label_replace(label_replace(label_replace(label_replace(
              rate(label_replace({__name__=~"(.+_)?interfaces_interface_state_counters_(in|out)_(discards|errors)"}, "name", "$1", "__name__", "(.+)")[2m:]),
              "counter", "discards", "name", "(?i).*discards"),
              "counter", "errors", "name", "(?i).*errors"),
              "switch_port", "$1", "interface_name", "(.+)"),
              "target", "$1$2$3", "source", `([^:]+):\d+|\[(.+)\](?::\d+)?|(.+)`)
          ))
      - record: fabric_switch:counter:rate2m
        labels: {exporter: snmp_exporter}
        expr: |
          sum by (target, switch_port, counter) (max by (target, switch_port, counter, name) (
            label_replace(label_replace(label_replace(label_replace(
              rate(label_replace({__name__=~"if(In|Out)(Discards|Errors)"}, "name", "$1", "__name__", "(.+)")[2m:]),
              "counter", "discards", "name", "(?i).*discards"),
              "counter", "errors", "name", "(?i).*errors"),
              "switch_port", "$1", "ifName", "(.+)"),
              "target", "$1$2$3", "instance", `([^:]+):\d+|\[(.+)\](?::\d+)?|(.+)`)
          ))

      # As fabric_switch:name:info, for the targets.
      - record: fabric_switch:target:info
        expr: |
          (
            label_replace(group by (target) (fabric_switch:counter:rate2m{target=~`([^.:]*[a-zA-Z][^.:]*)\..*`}),
              "switch", "$1", "target", `([^.]*).*`)
            and on (switch) 1 == count by (switch) (label_replace(group by (target) (fabric_switch:counter:rate2m{target=~`([^.:]*[a-zA-Z][^.:]*)\..*`}),
              "switch", "$1", "target", `([^.]*).*`))
          )
          or on (target) label_replace(group by (target) (fabric_switch:counter:rate2m), "switch", "$1", "target", "(.*)")

      # Each name by which an exporter may know a port's switch. Junos adds a unit to the port's.
      - record: fabric_port:switch:info
        expr: |
          group by (instance, device, switch, switch_port) (label_replace(
            fabric_port:info{switch!=""}
            or label_replace(fabric_port:info{switch!=""}, "switch", "$1", "fabric_switch_name", "(.+)")
            or label_replace(fabric_port:info{switch!=""}, "switch", "$1", "fabric_switch_management_address", "(.+)"),
            "switch_port", "$1", "fabric_switch_port", `(.+?)(?:\.0)?`))

      - record: fabric_port:switch_drops:rate2m
        expr: |
          max by (instance, device) (
            fabric_port:switch:info * on (switch, switch_port) group_left () max by (switch, switch_port) (
              fabric_switch:counter:rate2m{counter="discards"} * on (target) group_left (switch) fabric_switch:target:info
              or label_replace(fabric_switch:counter:rate2m{counter="discards"}, "switch", "$1", "target", "(.+)")
            )
          )
      - record: fabric_port:switch_errors:rate2m
        expr: |
          max by (instance, device) (
            fabric_port:switch:info * on (switch, switch_port) group_left () max by (switch, switch_port) (
              fabric_switch:counter:rate2m{counter="errors"} * on (target) group_left (switch) fabric_switch:target:info
              or label_replace(fabric_switch:counter:rate2m{counter="errors"}, "switch", "$1", "target", "(.+)")
            )
          )

      # A port's drops are not in those of its VFs.
      - record: fabric_job:port_drops:rate2m
        expr: |
          sum by (fabric_job_key, fabric_job_name, fabric_job_kind, k8s_namespace_name, inferred) (
            fabric_job:port:info * on (instance, device) group_left () fabric_port:drops:rate2m
          )

  - name: fabric-ports
    rules:
      # An episode stays open for a minute after its end, so even one flap fires this.
      - alert: FabricPortFault
        expr: |
          group by (k8s_node_name, fabric_nic_name, fabric_switch_name, fabric_switch_port, fabric_fault_kind) (
            max_over_time(fabric_node_port_fault{fabric_fault_class="fault", fabric_port_management="false"}[5m])
          )
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.k8s_node_name }}/{{ $labels.fabric_nic_name }} on {{ $labels.fabric_switch_name }}:{{ $labels.fabric_switch_port }} has a fault: {{ $labels.fabric_fault_kind }}."
          description: "`fabricctl who {{ $labels.k8s_node_name }}/{{ $labels.fabric_nic_name }}` names its jobs."
