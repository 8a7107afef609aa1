//go:build prometheus

package prometheus_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Each NIC has its own base rate, and each counter its own multiple of that, so a wrong join gives a wrong number.
const (
	receiveBytes      = 1000
	transmitBytes     = 2000
	receiveDrops      = 3
	transmitDrops     = 5
	rdmaReceiveBytes  = 700
	rdmaTransmitBytes = 900
	// These are each the sum of two counters.
	phyDiscards   = 12
	pauseFrames   = 14
	notifications = 16
	retransmits   = 18
	switchDrops   = 22
	switchErrors  = 26
)

func metricsHandler(write func(io.Writer)) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		write(w)
	}
}

func podTarget(address, name, container, node string) target {
	return target{Targets: []string{address}, Labels: map[string]string{
		"__meta_kubernetes_pod_name": name + "-x7k2p", "__meta_kubernetes_pod_container_name": container, "__meta_kubernetes_pod_node_name": node,
	}}
}

// serve plays an exporter's pod on a node.
func serve(t *testing.T, exporter, node string, write func(io.Writer)) target {
	t.Helper()
	server := httptest.NewServer(metricsHandler(write))
	t.Cleanup(server.Close)
	return podTarget(server.Listener.Addr().String(), exporter, exporter, node)
}

// serveWithoutPort plays the SR-IOV exporter's own DaemonSet. Discovery then gives the pod's IP alone, here one of loopback's.
func serveWithoutPort(t *testing.T, node string, write func(io.Writer)) target {
	t.Helper()
	port := reserve(t).Number
	ip := fmt.Sprintf("127.1.%d.%d", port>>8, port&0xff)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", ip+":9808")
	require.NoError(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: metricsHandler(write)}}
	server.Start()
	t.Cleanup(server.Close)
	pod := podTarget(ip, "sriov-metrics-exporter", "sriov-metrics-exporter", node)
	pod.Labels["__meta_kubernetes_pod_ip"] = ip
	return pod
}

// serveBehindProxy plays it as the SR-IOV Network Operator runs it.
func serveBehindProxy(t *testing.T, node string, write func(io.Writer)) target {
	t.Helper()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "Bearer "+accountToken {
			http.Error(w, "Unauthorized", http.StatusUnauthorized)
			return
		}
		metricsHandler(write)(w, request)
	}))
	t.Cleanup(server.Close)
	pod := podTarget(server.Listener.Addr().String(), "sriov-network-metrics-exporter", "kube-rbac-proxy", node)
	pod.Labels["__meta_kubernetes_pod_container_port_name"] = "https-metrics"
	return pod
}

// operatorsMonitor gives the scrape job of the SR-IOV Network Operator's own ServiceMonitor, which leaves `instance` as an address.
func operatorsMonitor(t *testing.T, node string, write func(io.Writer)) any {
	t.Helper()
	exporter := serve(t, "", "", write)
	exporter.Labels = map[string]string{"node": node}
	return map[string]any{"job_name": "sriov-network-metrics", "static_configs": []target{exporter}}
}

// switchExporter gives a scrape job that a network team already has.
func switchExporter(t *testing.T, instance string, write func(io.Writer)) any {
	t.Helper()
	exporter := serve(t, "", "", write)
	exporter.Labels = map[string]string{"instance": instance}
	return map[string]any{"job_name": instance, "static_configs": []target{exporter}}
}

// counter comes with its past, so that rates are whole from the first scrape. Prometheus drops the samples that it has.
func counter(w io.Writer, name, labels string, perSecond int64) {
	const history = 150
	now := time.Now().Unix()
	for at := now - history; at <= now; at++ {
		fmt.Fprintf(w, "%s{%s} %d %d\n", name, labels, at*perSecond, at*1000)
	}
}

// writeVF writes as sriov-network-metrics-exporter does.
func writeVF(w io.Writer, index int, pciAddress string, base int64) {
	labels := fmt.Sprintf(`numa_node="0",pciAddr=%q,pf="rail0",vf="%d"`, pciAddress, index)
	counter(w, "sriov_vf_rx_bytes", labels, base*receiveBytes)
	counter(w, "sriov_vf_tx_bytes", labels, base*transmitBytes)
	counter(w, "sriov_vf_rx_dropped", labels, base*receiveDrops)
	counter(w, "sriov_vf_tx_dropped", labels, base*transmitDrops)
}

// writeNetdev and writeRDMA write as node_exporter does.
func writeNetdev(w io.Writer, device string, base int64) {
	labels := fmt.Sprintf("device=%q", device)
	counter(w, "node_network_receive_bytes_total", labels, base*receiveBytes)
	counter(w, "node_network_transmit_bytes_total", labels, base*transmitBytes)
	counter(w, "node_network_receive_drop_total", labels, base*receiveDrops)
	counter(w, "node_network_transmit_drop_total", labels, base*transmitDrops)
	counter(w, "node_network_carrier_changes_total", labels, base)
}

// writeEthtool has the names that node_exporter makes of mlx5's.
func writeEthtool(w io.Writer, device string, base int64) {
	labels := fmt.Sprintf("device=%q", device)
	halves(w, "node_ethtool_received_discards_phy", "node_ethtool_transmitted_discards_phy", labels, base*phyDiscards)
	halves(w, "node_ethtool_received_prio3_pause", "node_ethtool_transmitted_pause_ctrl_phy", labels, base*pauseFrames)
	counter(w, "node_ethtool_received_prio3_pause_duration", labels, 9000)
}

func halves(w io.Writer, first, second, labels string, perSecond int64) {
	counter(w, first, labels, perSecond/2)
	counter(w, second, labels, perSecond/2)
}

func writeGNMIC(w io.Writer, source, port string, base int64) {
	const path = "gnmic_ports_interfaces_interface_state_counters_"
	labels := fmt.Sprintf(`interface_name=%q,source=%q,subscription_name="ports"`, port, source)
	halves(w, path+"in_discards", path+"out_discards", labels, base*switchDrops)
	halves(w, path+"in_errors", path+"out_errors", labels, base*switchErrors)
	counter(w, "gnmic_ports_interfaces_interface_subinterfaces_subinterface_state_counters_in_discards", labels, 9000)
}

// writeSNMP writes as snmp_exporter's if_mib module does.
func writeSNMP(w io.Writer, port string, base int64) {
	labels := fmt.Sprintf(`ifAlias="",ifDescr=%q,ifIndex="7",ifName=%[1]q`, port)
	halves(w, "ifInDiscards", "ifOutDiscards", labels, base*switchDrops)
	halves(w, "ifInErrors", "ifOutErrors", labels, base*switchErrors)
}

func writeRDMA(w io.Writer, device string, base int64) {
	labels := fmt.Sprintf(`device=%q,port="1"`, device)
	counter(w, "node_infiniband_port_data_received_bytes_total", labels, base*rdmaReceiveBytes)
	counter(w, "node_infiniband_port_data_transmitted_bytes_total", labels, base*rdmaTransmitBytes)
	halves(w, "node_infiniband_np_cnp_packets_sent_total", "node_infiniband_rp_cnp_packets_handled_total", labels, base*notifications)
	halves(w, "node_infiniband_roce_adp_retransmits_total", "node_infiniband_local_ack_timeout_errors_total", labels, base*retransmits)
	counter(w, "node_infiniband_link_downed_total", labels, base)
}

// writeGPU writes as dcgm-exporter does.
func writeGPU(w io.Writer, index int, namespace, pod string, percent int) {
	fmt.Fprintf(w, `DCGM_FI_DEV_GPU_UTIL{gpu="%d",UUID="GPU-%[1]d",device="nvidia%[1]d",container="trainer",namespace=%q,pod=%q} %d`+"\n", index, namespace, pod, percent)
}
