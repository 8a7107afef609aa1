# Recording rules that give each job's traffic, drops and GPU use. See docs/prometheus.md.
#
# A NIC is known by `instance`, which must be the node's name, and `pciAddr`. In every join, the side
# that must be unique is first reduced to one series, so a NIC with two jobs is counted for both and
# fails no rule. The rules are one group because each needs those above it.
groups:
  - name: fabric-jobs
    rules:
      # The map, in the exporters' own labels. `without (instance)` merges collectors that report the same, as around a restart.

      # A pod's NIC without a PCI address, as from DRA, is looked up by its MAC.
      - record: fabric_job:nic:held
        expr: |
          group by (fabric_job_key, fabric_job_name, fabric_job_kind, k8s_namespace_name, instance, pciAddr) (
            label_replace(label_replace(
              group without (instance) (
                fabric_job_nic_info{fabric_nic_pci_address!=""}
                or
                fabric_job_nic_info{fabric_nic_pci_address=""}
                  * on (k8s_node_name, fabric_nic_mac) group_left (fabric_nic_pci_address)
                  topk by (k8s_node_name, fabric_nic_mac) (1, fabric_node_nic_info{fabric_nic_pci_address!=""})
              ),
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

      - record: fabric_nic:netdev:info
        expr: |
          group by (instance, pciAddr, device, fabric_nic_parent) (
            label_replace(label_replace(label_replace(
              group without (instance) (fabric_node_nic_info{fabric_nic_pci_address!=""}),
              "instance", "$1", "k8s_node_name", "(.*)"),
              "pciAddr", "$1", "fabric_nic_pci_address", "(.*)"),
              "device", "$1", "fabric_nic_name", "(.*)")
          )

      - record: fabric_nic:rdma_device:info
        expr: |
          group by (instance, pciAddr, device) (
            label_replace(label_replace(label_replace(
              group without (instance) (
                fabric_node_nic_info{fabric_nic_pci_address!="", fabric_nic_rdma_device!=""}
                or fabric_job_nic_info{fabric_nic_pci_address!="", fabric_nic_rdma_device!=""}
              ),
              "instance", "$1", "k8s_node_name", "(.*)"),
              "pciAddr", "$1", "fabric_nic_pci_address", "(.*)"),
              "device", "$1", "fabric_nic_rdma_device", "(.*)")
          )

      # Each NIC. node_exporter cannot see a VF that is inside a pod, so the SR-IOV exporter comes first.

      - record: fabric_nic:receive_bytes:rate2m
        expr: |
          max by (instance, pciAddr) (rate(sriov_vf_rx_bytes[2m]))
          or
          max by (instance, pciAddr) (
            fabric_nic:netdev:info * on (instance, device) group_left ()
            max by (instance, device) (rate(node_network_receive_bytes_total[2m]))
          )
      - record: fabric_nic:transmit_bytes:rate2m
        expr: |
          max by (instance, pciAddr) (rate(sriov_vf_tx_bytes[2m]))
          or
          max by (instance, pciAddr) (
            fabric_nic:netdev:info * on (instance, device) group_left ()
            max by (instance, device) (rate(node_network_transmit_bytes_total[2m]))
          )
      - record: fabric_nic:receive_drops:rate2m
        expr: |
          max by (instance, pciAddr) (rate(sriov_vf_rx_dropped[2m]))
          or
          max by (instance, pciAddr) (
            fabric_nic:netdev:info * on (instance, device) group_left ()
            max by (instance, device) (rate(node_network_receive_drop_total[2m]))
          )
      - record: fabric_nic:transmit_drops:rate2m
        expr: |
          max by (instance, pciAddr) (rate(sriov_vf_tx_dropped[2m]))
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
