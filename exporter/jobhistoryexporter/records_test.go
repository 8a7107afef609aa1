package jobhistoryexporter

import (
	"fmt"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const domain = ".dc.example"

// minute counts from the time at which a synctest bubble begins.
func minute(n int) time.Time { return time.Date(2000, 1, 1, 0, n, 0, 0, time.UTC) }

func gpu(n int) string { return fmt.Sprint("gpu-", n) }

func pf(node, rail int) mac.Addr { return mac.Addr{2, 0, byte(node >> 8), byte(node), byte(rail), 0} }

func vf(node, rail, index int) mac.Addr {
	addr := pf(node, rail)
	addr[5] = 0xa0 + byte(index)
	return addr
}

func nodeOf(addr mac.Addr) string { return gpu(int(addr[2])<<8 | int(addr[3])) }

// nodeAt gives gpu-<n> a port for management and two rails of two VFs each. Rail r leads to leaf-<r>:Ethernet<n>/1.
func nodeAt(at, n int) record.Event {
	node := &record.Node{Name: gpu(n), Interfaces: []record.Interface{{Name: "eno1", MAC: pf(n, 9), PCIAddress: "0000:01:00.0"}}}
	node.Ports = []record.Port{portOf(node.Interfaces[0], record.RoleManagement, "management", fmt.Sprint("Ethernet", n))}
	for rail := range 2 {
		name := fmt.Sprint("rail", rail)
		nic := record.Interface{Name: name, MAC: pf(n, rail), PCIAddress: fmt.Sprintf("0000:1%d:00.0", rail), RDMADevice: fmt.Sprint("mlx5_", rail)}
		node.Interfaces = append(node.Interfaces, nic)
		for index := range 2 {
			node.Interfaces = append(node.Interfaces, record.Interface{
				Name: fmt.Sprint(name, "v", index), MAC: vf(n, rail, index), PCIAddress: fmt.Sprintf("0000:1%d:01.%d", rail, index), Parent: name,
			})
		}
		node.Ports = append(node.Ports, portOf(nic, record.RoleFabric, fmt.Sprint("leaf-", rail, domain), fmt.Sprintf("Ethernet%d/1", n)))
	}
	return record.Event{Name: record.NodeUpdated, Time: minute(at), Node: node}
}

func portOf(nic record.Interface, role record.Role, switchName, switchPort string) record.Port {
	return record.Port{Name: nic.Name, MAC: nic.MAC, PCIAddress: nic.PCIAddress, RDMADevice: nic.RDMADevice, Role: role, Switch: switchName, SwitchPort: switchPort}
}

// recabled moves rail0 to another port.
func recabled(event record.Event, switchName, port string) record.Event {
	event.Node.Ports[1].Switch, event.Node.Ports[1].SwitchPort = switchName, port
	return event
}

func nodeRemovedAt(at, n int) record.Event {
	return record.Event{Name: record.NodeRemoved, Time: minute(at), Node: &record.Node{Name: gpu(n)}}
}

// testJob makes the records of one run.
type testJob record.Job

// newJob gives ml/<name>, whose id is its name after "id-".
func newJob(name string, start int) testJob {
	return testJob{
		ID: "id-" + name, State: record.Running, Start: minute(start),
		Workload: record.Workload{UID: "id-" + name, Name: name, Namespace: "ml", Kind: record.Kind{Group: "batch", Name: "Job"}},
	}
}

// holding gives it these NICs, made by pf or vf, and their nodes.
func (j testJob) holding(macs ...mac.Addr) testJob {
	j.Nodes, j.MACs = nil, mac.NewSet(macs...)
	for _, addr := range j.MACs {
		j.Nodes = append(j.Nodes, nodeOf(addr))
	}
	return j
}

func (j testJob) event(name record.Name, at int) record.Event {
	return record.Event{Name: name, Time: minute(at), Job: new(record.Job(j))}
}

func (j testJob) started(at int) record.Event { return j.event(record.JobStarted, at) }

func (j testJob) updated(at int) record.Event { return j.event(record.JobUpdated, at) }

func (j testJob) finished(at, end int) record.Event {
	j.State, j.End = record.Completed, minute(end)
	return j.event(record.JobFinished, at)
}

// podOn gives the holding of a pod that has had these NICs, which are of one node, since that minute.
func podOn(name string, start int, macs ...mac.Addr) record.Holding {
	nics := make([]record.HeldNIC, len(macs))
	for i, addr := range macs {
		nics[i] = record.HeldNIC{Interface: record.Interface{MAC: addr}, Network: "ml/rail"}
	}
	return podWith(name, start, nodeOf(macs[0]), nics...)
}

func podWith(name string, start int, node string, nics ...record.HeldNIC) record.Holding {
	return record.Holding{ID: "id-" + name, Pod: name, PodUID: "uid-" + name, Node: node, Start: minute(start), NICs: record.PackNICs(nics...)}
}

func ended(h record.Holding, end int) record.Holding {
	h.End = minute(end)
	return h
}

func (j testJob) holdings(at int, holdings ...record.Holding) record.Event {
	event := j.event(record.JobHoldings, at)
	event.Holdings = holdings
	return event
}

func in(cluster string, events ...record.Event) []record.Event {
	for i := range events {
		events[i].Resource = record.Resource{"k8s.cluster.name": cluster}
	}
	return events
}
