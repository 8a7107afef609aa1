package nodestatereceiver

import (
	"fmt"
	"testing"
	"unique"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/fabricjobs/otelcol-cloudvision/internal/guid"
	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/gaugetest"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver/internal/metadata"
)

func newBuilder() *metadata.MetricsBuilder {
	return metadata.NewMetricsBuilder(metadata.NewDefaultMetricsBuilderConfig(), receivertest.NewNopSettings(metadata.Type))
}

// heldMAC is the one NIC that a pod has, on gpu-1.
type heldMAC mac.Addr

func (h heldMAC) IsAttached(node string, pf record.Interface) bool {
	return node == "gpu-1" && pf.MAC == mac.Addr(h)
}

func TestNICSeries(t *testing.T) {
	const (
		free  = `{"name":"vf0","mac":"02:00:00:00:00:02","pciAddress":"0000:3b:00.2","rdmaDevice":"mlx5_2"}`
		busy  = `{"pciAddress":"0000:3b:00.2"}`
		other = `{"name":"vf9","mac":"02:00:00:00:00:09","pciAddress":"0000:3b:00.2"}`

		pfSeries      = "fabric.nic.mac=02:00:00:00:00:01 fabric.nic.name=rail0 k8s.node.name=gpu-1 1"
		vfSeries      = "fabric.nic.mac=02:00:00:00:00:02 fabric.nic.name=vf0 fabric.nic.parent=rail0 fabric.nic.pci_address=0000:3b:00.2 fabric.nic.rdma_device=mlx5_2 k8s.node.name=gpu-1 1"
		otherSeries   = "fabric.nic.mac=02:00:00:00:00:09 fabric.nic.name=vf9 fabric.nic.parent=rail0 fabric.nic.pci_address=0000:3b:00.2 k8s.node.name=gpu-1 1"
		threePFs      = `{"interfaces":[{"name":"rail0","mac":"02:00:00:00:00:01"},{"name":"rail1","mac":"02:00:00:00:00:07"},{"name":"rail2","mac":"02:00:00:00:00:08"}]}`
		takenSeries   = "fabric.nic.mac=02:00:00:00:00:07 fabric.nic.name=rail1 k8s.node.name=gpu-1 1"
		spareSeries   = "fabric.nic.mac=02:00:00:00:00:08 fabric.nic.name=rail2 k8s.node.name=gpu-1 1"
		unknownSeries = "fabric.nic.parent=rail0 fabric.nic.pci_address=0000:3b:00.2 k8s.node.name=gpu-1 1"
	)
	type step func(t *testing.T, c *cache)
	status := func(text string) step {
		return func(t *testing.T, c *cache) {
			object := mustRead(t, text)
			object.node, object.kind, object.namespace = "gpu-1", scopeA.kind, scopeA.namespace
			c.statesListed(scopeA, []*stateObject{object})
		}
	}
	with := func(vf string) step {
		return status(`{"interfaces":[{"name":"rail0","mac":"02:00:00:00:00:01","Vfs":[` + vf + `]}]}`)
	}
	for name, test := range map[string]struct {
		steps  []step
		wanted interfaceType
		want   []string
	}{
		"a PF and its VF":                 {steps: []step{with(free)}, want: []string{pfSeries, vfSeries}},
		"only PFs":                        {steps: []step{with(free)}, wanted: interfacesPF, want: []string{pfSeries}},
		"only VFs":                        {steps: []step{with(free)}, wanted: interfacesVF, want: []string{vfSeries}},
		"a busy VF keeps its details":     {steps: []step{with(free), with(busy), status(`{}`), with(busy)}, want: []string{pfSeries, vfSeries}},
		"but not once it was unlisted":    {steps: []step{with(free), with(""), with(busy)}, want: []string{pfSeries, unknownSeries}},
		"a VF that comes back changed":    {steps: []step{with(free), with(busy), with(other)}, want: []string{pfSeries, otherSeries}},
		"a VF that was never seen free":   {steps: []step{with(busy)}, want: []string{pfSeries, unknownSeries}},
		"an empty status changes nothing": {steps: []step{with(""), status(`{}`)}, want: []string{pfSeries}},
		"nor does an outage":              {steps: []step{with(""), func(_ *testing.T, c *cache) { c.statesInterrupted(scopeA, kube.Stale) }}, want: []string{pfSeries}},
		"a PF that a pod took stays, and one that was removed goes": {
			steps: []step{status(threePFs), with(""), with("")}, want: []string{pfSeries, takenSeries},
		},
		"once, when it is back":  {steps: []step{status(threePFs), with(""), status(threePFs)}, want: []string{pfSeries, takenSeries, spareSeries}},
		"a deleted state object": {steps: []step{with(""), func(_ *testing.T, c *cache) { c.statesListed(scopeA, nil) }}},
	} {
		t.Run(name, func(t *testing.T) {
			report, err := newTelemetry(receivertest.NewNopSettings(metadata.Type))
			require.NoError(t, err)
			c := newCache(&Config{Source: sourceDiscovery}, report)
			c.useGauge(heldMAC{2, 0, 0, 0, 0, 7})
			c.setScopes([]scope{scopeA})
			for _, step := range test.steps {
				step(t, c)
			}
			assert.Equal(t, test.want, gaugetest.Lines(gaugesOf(newBuilder(), c.inventories(), nil, test.wanted), "fabric.node.nic.info"))
		})
	}
}

func BenchmarkScrape(b *testing.B) {
	const nicsPerNode = 72
	for _, size := range []int{50, 500, 5000} {
		b.Run(fmt.Sprint(size, " nodes"), func(b *testing.B) {
			known := newCache(&Config{}, nil)
			known.useGauge(nil)
			for n := range size {
				nics := make([]nic, nicsPerNode)
				for i := range nics {
					vf := device{name: fmt.Sprint("vf", i), pciAddress: fmt.Sprintf("0000:3b:%02x.0", i), rdmaDevice: fmt.Sprint("mlx5_", i), parent: "rail0", vf: true}
					nics[i] = nic{device: unique.Make(vf), address: guid.GUID{2, 0, 0, byte(n >> 8), byte(n), byte(i)}}
				}
				known.lastKnown[fmt.Sprint("gpu-", n)] = inventory{nics: nics}
			}
			builder := newBuilder()
			b.ReportAllocs()
			for b.Loop() {
				gaugesOf(builder, known.inventories(), nil, interfacesAll)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size*nicsPerNode), "ns/NIC")
		})
	}
}
