//go:build prometheus

package prometheus_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

// Each NIC has its own base rate, and each counter its own multiple of that, so a wrong join gives a wrong number.
const (
	receiveBytes      = 1000
	transmitBytes     = 2000
	receiveDrops      = 3
	transmitDrops     = 5
	rdmaReceiveBytes  = 700
	rdmaTransmitBytes = 900
)

// serve plays an exporter's pod on a node.
func serve(t *testing.T, exporter, node string, write func(io.Writer)) target {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		write(w)
	}))
	t.Cleanup(server.Close)
	return target{Targets: []string{server.Listener.Addr().String()}, Labels: map[string]string{
		"__meta_kubernetes_pod_name": exporter + "-x7k2p", "__meta_kubernetes_pod_container_name": exporter, "__meta_kubernetes_pod_node_name": node,
	}}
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
}

func writeRDMA(w io.Writer, device string, base int64) {
	labels := fmt.Sprintf(`device=%q,port="1"`, device)
	counter(w, "node_infiniband_port_data_received_bytes_total", labels, base*rdmaReceiveBytes)
	counter(w, "node_infiniband_port_data_transmitted_bytes_total", labels, base*rdmaTransmitBytes)
}

// writeGPU writes as dcgm-exporter does.
func writeGPU(w io.Writer, index int, namespace, pod string, percent int) {
	fmt.Fprintf(w, `DCGM_FI_DEV_GPU_UTIL{gpu="%d",UUID="GPU-%[1]d",device="nvidia%[1]d",container="trainer",namespace=%q,pod=%q} %d`+"\n", index, namespace, pod, percent)
}
