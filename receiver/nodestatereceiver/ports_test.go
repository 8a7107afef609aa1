package nodestatereceiver

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/cabling"
	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/gaugetest"
)

func annotated(entries string) *nodeObject {
	return readNode(&metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: "gpu-1", Annotations: map[string]string{cablingAnnotation: entries}}})
}

func cablesText(ports []record.Port) string {
	var entries []string
	for _, port := range ports {
		if port.Switch != "" {
			entries = append(entries, fmt.Sprintf("%s=%s:%s", port.Name, port.Switch, port.SwitchPort))
		}
	}
	return strings.Join(entries, " ")
}

// cablesOfBond gives the cables that carry the traffic of bond0.
func cablesOfBond(known inventory, planned plannedRows) string {
	node := record.Node{Interfaces: known.interfaces(interfacesPF), Ports: known.ports(planned, interfacesPF)}
	return cablesText(node.PortsOf(record.Interface{MAC: mac.Addr{2, 0, 0, 0, 0, 2}}).Ports)
}

func TestABadEntrySpoilsOnlyItself(t *testing.T) {
	bad := []string{"rail2", "rail2=leaf-9", "=leaf-9:Et1", "rail2=:Et1", "rail2=leaf-9:", "rail0=again:Et1", "a=b:c d=e:f", "rail2=leaf\x009:Et1"}
	node := annotated(" rail0 = leaf-7 : Ethernet12/1,, " + strings.Join(bad, ",") + ",x=y:" + strings.Repeat("z", 129) + "\r\nrail1=qfx:et-0/0/1:3\r\n")
	assert.Equal(t, []cabling.Row{{Node: "gpu-1", NIC: "rail0", Switch: "leaf-7", Port: "Ethernet12/1"}, {Node: "gpu-1", NIC: "rail1", Switch: "qfx", Port: "et-0/0/1:3"}}, node.rows)
	assert.Equal(t, bad, node.badEntries)
	assert.Equal(t, len(bad)+1, node.badCount)
}

func TestASwitchMayGoByItsChassisMAC(t *testing.T) {
	node := annotated("rail0= 00:1c:73:00:00:07 :et-0/0/1:3,rail1=00:1c:73:00:00:08")
	assert.Equal(t, []cabling.Row{{Node: "gpu-1", NIC: "rail0", Switch: "00:1c:73:00:00:07", Port: "et-0/0/1:3"}}, node.rows)
	assert.Equal(t, []string{"rail1=00:1c:73:00:00:08"}, node.badEntries)
}

func TestACommaFromASwitchIsNoSecondCable(t *testing.T) {
	known := mustRead(t, `{"interfaces":[
		{"name":"rail0","mac":"02:00:00:00:00:02","bond":"bond0","lldp":{"state":"heard","switch":"leaf,7","port":"rack 4, gpu-1"}},
		{"name":"rail1","mac":"02:00:00:00:00:03","bond":"bond0","lldp":{"state":"heard","switch":"leaf-8","port":"Et1"}}]}`).inventory
	assert.Equal(t, "rail0=leaf;7:rack 4; gpu-1 rail1=leaf-8:Et1", cablesText(known.ports(plannedRows{}, interfacesPF)))
}

func TestShortenedNamesAreNoDifference(t *testing.T) {
	for pair, same := range map[string]bool{
		"leaf-7:Ethernet12/1 LEAF-7.example.com:Et12/1": true,
		"qfx:xe-0/0/13.0 qfx:xe-0/0/13":                 true,
		"leaf-7:Ethernet1 leaf-70:Ethernet1":            false,
		"leaf-7.a.com:swp1 leaf-7.b.com:swp1":           false,
		"leaf-7:Ethernet1 leaf-7:Ethernet12":            false,
		"leaf-7:Ethernet1 leaf-7:Management1":           false,
		"qfx:xe-0/0/1 qfx:et-0/0/1":                     false,
	} {
		a, b, _ := strings.Cut(pair, " ")
		rows := annotated("a=" + a + ",b=" + b).rows
		for i, heard := range rows {
			port := record.Port{Switch: heard.Switch, SwitchPort: heard.Port}
			port.SetPlan(rows[1-i].Switch, rows[1-i].Port)
			assert.Equal(t, !same, cabling.Miscabled(&port), pair)
		}
	}
}

const agentStatus = `{"interfaces":[
	{"name":"eno1","mac":"02:00:00:00:00:01","lldp":{"state":"heard","switch":"mgmt","port":"ge1"}},
	{"name":"rail0","mac":"02:00:00:00:00:02","pciAddress":"0000:3b:00.0","rdmaDevice":"mlx5_0","bond":"bond0",
	 "lldp":{"state":"stale","switch":"leaf-7","port":"Ethernet1","chassisId":"00:1c:73:00:00:07","managementAddress":"192.0.2.7"}},
	{"name":"rail1","mac":"02:00:00:00:00:03","bond":"bond0","lldp":{"state":"silent"}},
	{"name":"rail2","mac":"02:00:00:00:00:04","lldp":{"state":"ambiguous"},"Vfs":[{"name":"vf0","mac":"02:00:00:00:00:05"}]},
	{"name":"bond0","mac":"02:00:00:00:00:02"}]}`

func TestLLDPWinsAndThePlanFillsIn(t *testing.T) {
	known, planned := mustRead(t, agentStatus).inventory, plannedRows{annotation: annotated("rail0=leaf-7:Et2, rail1=leaf-8:Et2, bond0=leaf-9:Po1").rows}
	assert.Equal(t, "eno1=mgmt:ge1 rail0=leaf-7:Ethernet1 rail1=leaf-8:Et2", cablesText(known.ports(planned, interfacesPF)))
	assert.Equal(t, "rail0=leaf-7:Ethernet1 rail1=leaf-8:Et2", cablesOfBond(known, planned))

	gauges := gaugesOf(newBuilder(), map[string]inventory{"gpu-1": known}, map[string]plannedRows{"gpu-1": planned}, interfacesVF)
	lines := strings.NewReplacer("fabric.", "", "02:00:00:00:00:", "", " k8s.node.name=gpu-1 1", "").Replace(strings.Join(gaugetest.Lines(gauges, "fabric.node.port.info"), "\n"))
	assert.ElementsMatch(t, []string{
		"cable.differs=false cable.source=lldp cable.stale=false nic.mac=01 nic.name=eno1 port.index=0 port.link_layer=ethernet port.management=true switch.name=mgmt switch.port=ge1",
		"cable.differs=true cable.planned=leaf-7:Et2 cable.source=lldp cable.stale=true nic.bond=bond0 nic.mac=02 nic.name=rail0 nic.pci_address=0000:3b:00.0 nic.rdma_device=mlx5_0 " +
			"port.index=1 port.link_layer=ethernet port.management=false " +
			"switch.chassis_id=00:1c:73:00:00:07 switch.management_address=192.0.2.7 switch.name=leaf-7 switch.port=Ethernet1",
		"cable.differs=false cable.planned=leaf-8:Et2 cable.source=annotation cable.stale=false lldp.problem=silent nic.bond=bond0 nic.mac=03 nic.name=rail1 " +
			"port.index=2 port.link_layer=ethernet port.management=false switch.name=leaf-8 switch.port=Et2",
		"cable.differs=false cable.source=none cable.stale=false lldp.problem=ambiguous nic.mac=04 nic.name=rail2 port.index=3 port.link_layer=ethernet port.management=false",
	}, strings.Split(lines, "\n"))
}

func TestOnlyTheAnnotationMakesAFabricPortOfAManagementPort(t *testing.T) {
	known := mustRead(t, agentStatus).inventory
	assert.Equal(t, record.RoleFabric, known.physicalPorts(plannedRows{annotation: annotated("eno1=mgmt:ge1").rows})[0].Role)
	assert.Equal(t, record.RoleManagement, known.physicalPorts(plannedRows{file: []cabling.Row{{Line: 2, NIC: "eno1", Switch: "mgmt", Port: "ge1"}}})[0].Role)
}

// snapshots gives each snapshot's cables, with a question mark while some may be missing.
func (r *rig) snapshots() (snapshots []string) {
	for _, observation := range r.take(time.Minute) {
		if node := observation.Node; node != nil {
			snapshots = append(snapshots, cablesText(node.Ports)+map[bool]string{true: "?"}[node.CablesUnknown])
		}
	}
	return snapshots
}

func TestTheFirstSnapshotWaitsForTheAnnotation(t *testing.T) {
	begin := func(r *rig) {
		r.awaitCableSources()
		r.statesListed(scopeA, []*stateObject{r.object(scopeA, "gpu-1", "rail0", 1)})
		r.statesListed(scopeB, nil)
		r.nodesInterrupted(kube.Stale)
		assert.Empty(r.t, r.take(cableSourceTimeout/2))
	}
	withRig(t, func(r *rig) {
		begin(r)
		r.nodesListed([]*nodeObject{annotated("rail0=leaf-7:Et1")})
		assert.Equal(t, []string{"rail0=leaf-7:Et1"}, r.snapshots())

		r.nodeSeen(annotated("rail0=leaf-7:Et1"))
		assert.Empty(t, r.snapshots())
		r.nodeSeen(annotated("rail0=leaf-8:Et1, rial1=leaf-8:Et2, rail2"))
		assert.Equal(t, []string{"rail0=leaf-8:Et1 rial1=leaf-8:Et2"}, r.snapshots())
		r.stateChanged(scopeA, r.object(scopeA, "gpu-1", "rail0", 2))
		assert.EqualValues(t, 2, r.skippedValues(), "a malformed entry and a misspelt NIC, each once")
	})
	withRig(t, func(r *rig) {
		begin(r)
		assert.Equal(t, []string{"?"}, r.snapshots())
		r.nodesInterrupted(kube.Forbidden)
		assert.Equal(t, []string{""}, r.snapshots())
	})
}

func TestTheAgentAddsToTheOperatorsInventory(t *testing.T) {
	withRig(t, func(r *rig) {
		r.config.Source = sourceSRIOVOperator
		operator := scope{sourceSRIOVOperator.kinds()[0], "a"}
		in := func(where scope, status string) *stateObject {
			object := mustRead(r.t, status)
			object.node, object.kind, object.namespace = "gpu-1", where.kind, where.namespace
			return object
		}
		r.setScopes(nil)
		r.setScopes([]scope{operator, scopeB})
		r.statesListed(operator, []*stateObject{in(operator, `{"interfaces":[{"name":"ens1","mac":"02:00:00:00:00:02","pciAddress":"0000:3b:00.0"}]}`)})
		assert.Equal(t, []string{"?"}, r.snapshots())

		r.statesListed(scopeB, []*stateObject{in(scopeB, agentStatus)})
		sent := slices.DeleteFunc(r.take(time.Minute), func(observation record.Observation) bool { return observation.Node == nil })
		require.Len(t, sent, 1)
		node := sent[0].Node
		require.Len(t, node.Interfaces, 1)
		assert.Equal(t, "mlx5_0", node.Interfaces[0].RDMADevice)
		tie := (&record.Node{Interfaces: node.Interfaces, Ports: node.Ports}).PortsOf(node.Interfaces[0])
		assert.False(t, tie.Inferred)
		assert.Equal(t, "ens1=leaf-7:Ethernet1", cablesText(tie.Ports))

		r.statesInterrupted(scopeB, kube.Stale)
		r.stateDeleted(in(operator, `{}`))
		r.sends("gpu-1: StateGone")
	})
}

func (r *rig) skippedValues() (total int64) {
	metric, err := r.telemetry.GetMetric("otelcol_receiver_node_state_skipped_values")
	require.NoError(r.t, err)
	for _, point := range metric.Data.(metricdata.Sum[int64]).DataPoints {
		total += point.Value
	}
	return total
}

func TestAPortHasItsLinkAndTheOtherNameOfItsSwitchPort(t *testing.T) {
	ports := mustRead(t, `{"interfaces":[
		{"name":"a","mac":"02:00:00:00:00:01","link":"up","lldp":{"state":"heard","switch":"s","port":"Eth3","portId":"Eth3","portDescription":"Ethernet8"}},
		{"name":"b","mac":"02:00:00:00:00:02","lldp":{"state":"stale","taken":true,"switch":"s","port":"xe-0/0/1","portId":"552","portDescription":"xe-0/0/1"}},
		{"name":"c","mac":"02:00:00:00:00:03","link":"down"}]}`).heardPorts()
	var got []string
	for _, port := range ports {
		got = append(got, fmt.Sprint(port.Link, ",", port.LLDP, ",", port.SwitchPortAlias))
	}
	assert.Equal(t, []string{"up,heard,Ethernet8", "taken,stale,552", "down,,"}, got)
}
