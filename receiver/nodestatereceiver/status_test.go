package nodestatereceiver

import (
	"encoding/json"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const infiniBandAddress = "00:00:01:00:fe:80:00:00:00:00:00:00:02:00:00:ff:fe:00:07:01"

var discoveryKind = sourceDiscovery.kinds()[0]

var statusCases = map[string]struct {
	status  string
	want    []string
	skipped skipCounts
}{
	"a PF with a free and a busy VF": {
		status: `{"interfaces":[{"name":"rail0","mac":"02:00:00:00:00:AA","ip":"192.0.2.1","pciAddress":"0000:3b:00.0","rdmaDevice":"mlx5_0","Vfs":[
			{"name":"rail0v0","mac":"02:00:00:00:00:01","pciAddress":"0000:3b:00.2","ip":"192.0.2.2"},{"pciAddress":"0000:3b:00.3","vfID":1}]}]}`,
		want: []string{
			"rail0 02:00:00:00:00:aa 192.0.2.1 0000:3b:00.0 mlx5_0",
			"rail0v0 02:00:00:00:00:01 192.0.2.2 0000:3b:00.2 of:rail0",
			"0000:3b:00.3 of:rail0",
		},
	},
	"single objects in place of lists": {
		status: `{"interfaces":{"name":"a","mac":"02:00:00:00:00:01","Vfs":{"name":"b","mac":"02:00:00:00:00:02"}}}`,
		want:   []string{"a 02:00:00:00:00:01", "b 02:00:00:00:00:02 of:a"},
	},
	"IPs in every form": {
		status: `{"interfaces":[{"name":"a","mac":"02:00:00:00:00:01","ip":["192.0.2.9/24","fe80::1/64","","bad",7,null],"ips":["2001:db8::1/64","192.0.2.9","192.0.2.1"]}]}`,
		want:   []string{"a 02:00:00:00:00:01 192.0.2.1 192.0.2.9 2001:db8::1"}, skipped: skipCounts{skipMalformed: 2},
	},
	"the operator's InfiniBand PF, whose VFs may show a shortened address or none": {
		status: `{"interfaces":[{"name":"ib0","linkType":"IB","mac":"` + infiniBandAddress + `","Vfs":[
			{"name":"ib1","mac":"02:00:10:49:fe:80","guid":"02:00:00:ff:fe:00:07:02","pciAddress":"0000:3b:00.2"},{"pciAddress":"0000:3b:00.3"}]}]}`,
		want: []string{"ib0 0x020000fffe000701", "0000:3b:00.2 of:ib0", "0000:3b:00.3 of:ib0"},
	},
	"the agent's InfiniBand ports, of which one is bad": {
		status: `{"interfaces":[{"name":"mlx5_0","portGUID":"0x0002c90300a1b2c0","Vfs":[{"name":"mlx5_2","portGUID":"0x0002c90300a1b2c2"}]},
			{"name":"mlx5_1","portGUID":"02:00:00:00:00:01"}]}`,
		want: []string{"mlx5_0 0x0002c90300a1b2c0", "mlx5_2 0x0002c90300a1b2c2 of:mlx5_0"}, skipped: skipCounts{skipMalformed: 1},
	},
	"long addresses without a link type": {
		status: `{"interfaces":[{"name":"ib0","mac":"` + infiniBandAddress + `"},
			{"name":"a","mac":"02:00:00:00:00:01","Vfs":[{"name":"ib1","mac":"` + infiniBandAddress + `","pciAddress":"0000:3b:00.2"}]}]}`,
		want: []string{"ib0 0x020000fffe000701", "a 02:00:00:00:00:01"}, skipped: skipCounts{skipNotEthernet: 1},
	},
	"unusable MACs spoil neither a PF's VFs nor a VF's PCI address": {
		status: `{"interfaces":[{"name":"a","mac":"01:00:5e:00:00:01","Vfs":[
			{"name":"b","mac":"00:00:00:00:00:00","pciAddress":"0000:3b:00.2"},{"name":"c","mac":"02:00:00:00:00:03"},{"name":"d"}]}]}`,
		want:    []string{"0000:3b:00.2 of:a", "c 02:00:00:00:00:03 of:a"},
		skipped: skipCounts{skipMulticastMAC: 1, skipZeroMAC: 1, skipMissingMAC: 1},
	},
	"a PF without a name": {
		status: `{"interfaces":[{"mac":"02:00:00:00:00:01","pciAddress":"0000:3b:00.0","Vfs":[{"name":"b","mac":"02:00:00:00:00:02"}]}]}`,
		want:   []string{"b 02:00:00:00:00:02 of:0000:3b:00.0"}, skipped: skipCounts{skipMissingName: 1},
	},
	"wrong types and nulls": {
		status: `{"interfaces":[null,7,[],{"name":"x","mac":{}},{"name":"a","mac":"02:00:00:00:00:01","ip":{},"pciAddress":1,"rdmaDevice":null,"Vfs":"none"}]}`,
		want:   []string{"a 02:00:00:00:00:01"}, skipped: skipCounts{skipMalformed: 6},
	},
	"names with a line break or no end": {
		status: `{"interfaces":[{"name":"x\ny","mac":"02:00:00:00:00:02"},{"name":"` + strings.Repeat("x", 129) + `","mac":"02:00:00:00:00:03"},{"name":"a&b","mac":"02:00:00:00:00:01"}]}`,
		want:   []string{"a&b 02:00:00:00:00:01"}, skipped: skipCounts{skipMalformed: 2, skipMissingName: 2},
	},
	"deep nesting": {
		status: `{"interfaces":[{"name":"a","mac":"02:00:00:00:00:01","ip":` + strings.Repeat("[", 9000) + strings.Repeat("]", 9000) + `}]}`,
		want:   []string{"a 02:00:00:00:00:01"}, skipped: skipCounts{skipMalformed: 1},
	},
	"no status":                    {status: `null`, skipped: skipCounts{skipEmptyStatus: 1}},
	"succeeded with no interfaces": {status: `{"syncStatus":"Succeeded"}`, skipped: skipCounts{skipEmptyStatus: 1}},
	"a status that is text":        {status: `"fine"`, skipped: skipCounts{skipEmptyStatus: 1, skipMalformed: 1}},
}

func withStatus(status []byte) (*unstructured.Unstructured, error) {
	var decoded any
	err := json.Unmarshal(status, &decoded)
	return &unstructured.Unstructured{Object: map[string]any{"status": decoded}}, err
}

func mustRead(t *testing.T, status string) *stateObject {
	t.Helper()
	object, err := withStatus([]byte(status))
	require.NoError(t, err)
	return readObject(discoveryKind, object)
}

// lines writes each interface as the fields that it has.
func lines(interfaces []record.Interface) []string {
	var lines []string
	for _, nic := range interfaces {
		line := fmt.Sprintln(nic.Name, nic.Address(), strings.Trim(fmt.Sprint(nic.IPs), "[]"), nic.PCIAddress, nic.RDMADevice)
		if nic.Parent != "" {
			line += "of:" + nic.Parent
		}
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return lines
}

func TestReadState(t *testing.T) {
	for name, test := range statusCases {
		t.Run(name, func(t *testing.T) {
			state := mustRead(t, test.status)
			assert.Equal(t, test.want, lines(state.interfaces(interfacesAll)))
			assert.Equal(t, test.skipped, state.skipped)
		})
	}
}

func TestInterfaceType(t *testing.T) {
	test := statusCases["a PF with a free and a busy VF"]
	state := mustRead(t, test.status)
	assert.Equal(t, test.want[:1], lines(state.interfaces(interfacesPF)))
	assert.Equal(t, test.want[1:], lines(state.interfaces(interfacesVF)))
}

func TestLimits(t *testing.T) {
	state := readObject(discoveryKind, bigObject(0, 1, maxNICs+9))
	assert.Len(t, state.interfaces(interfacesAll), maxNICs)
	assert.Equal(t, skipCounts{skipOverLimit: 10}, state.skipped)

	var ips []string
	for i := range 300 {
		ips = append(ips, fmt.Sprintf(`"2001:db8::%x"`, i+1))
	}
	state = mustRead(t, `{"interfaces":{"name":"a","mac":"02:00:00:00:00:01","ip":[`+strings.Join(ips, ",")+`]}}`)
	assert.Len(t, state.interfaces(interfacesAll)[0].IPs, maxIPsPerNIC)
	assert.Equal(t, skipCounts{skipOverLimit: 300 - maxIPsPerNIC}, state.skipped)
}

func FuzzReadState(f *testing.F) {
	for _, name := range slices.Sorted(maps.Keys(statusCases)) {
		f.Add([]byte(statusCases[name].status))
	}
	f.Fuzz(func(t *testing.T, status []byte) {
		object, err := withStatus(status)
		if err != nil {
			return
		}
		sent := &record.NodeSnapshot{Interfaces: readObject(discoveryKind, object).interfaces(interfacesAll)}
		for _, nic := range sent.Interfaces {
			require.Equal(t, nic.Name == "", !nic.HasAddress(), "a name and an address come together")
			require.NotEmpty(t, nic.Name+nic.PCIAddress)
			require.NotContains(t, nic.Name+nic.PCIAddress+nic.RDMADevice+nic.Parent, "\n")
		}
		batch := record.NewBatch("fuzz")
		require.NoError(t, batch.AddObservation(record.Observation{Node: sent}, time.Now()))
		require.Equal(t, sent, observationsIn(t, batch.Logs())[0].Node)
	})
}

// bigObject has the names and PCI addresses of every other node, and its own MACs and IPs.
func bigObject(node, pfs, vfsEach int) *unstructured.Unstructured {
	fields := func(pf, function int) map[string]any {
		return map[string]any{
			"name":       fmt.Sprintf("rail%dv%d", pf, function),
			"mac":        fmt.Sprintf("02:%02x:%02x:%02x:%02x:%02x", node/256, node%256, pf, function/256, function%256),
			"pciAddress": fmt.Sprintf("0000:%02x:%02x.%d", pf, function/8, function%8),
			"rdmaDevice": fmt.Sprintf("mlx5_%d", pf*(vfsEach+1)+function),
		}
	}
	var interfaces []any
	for pf := range pfs {
		var vfs []any
		for vf := range vfsEach {
			vfs = append(vfs, fields(pf, vf+1))
		}
		item := fields(pf, 0)
		item["ip"], item["Vfs"] = fmt.Sprintf("10.%d.%d.%d", pf, node/256, node%256), vfs
		interfaces = append(interfaces, item)
	}
	object := &unstructured.Unstructured{Object: map[string]any{"status": map[string]any{"interfaces": interfaces}}}
	object.SetName(fmt.Sprintf("gpu-%d", node))
	return object
}

func BenchmarkReadState(b *testing.B) {
	object := bigObject(1, 8, 8)
	b.ReportAllocs()
	for b.Loop() {
		readObject(discoveryKind, object)
	}
}

func TestNodeOf72NICsTakesUnder2KiB(t *testing.T) {
	liveHeap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	states := make([]*stateObject, 5000)
	before := liveHeap()
	for node := range states {
		states[node] = readObject(discoveryKind, bigObject(node, 8, 8))
	}
	each := (liveHeap() - before) / int64(len(states))
	t.Logf("%d bytes for each node", each)
	assert.Less(t, each, int64(2048))
	assert.Len(t, states[0].nics, 72)
}
