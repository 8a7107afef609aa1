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

// nodeAt gives gpu-<n> a port for management and two rails of two VFs each. Rail r leads to leaf-<r>:Ethernet<n>/1.
func nodeAt(at, n int) record.Event {
	node := &record.Node{Name: gpu(n), Interfaces: []record.Interface{{Name: "eno1", MAC: pf(n, 9), PCIAddress: "0000:01:00.0"}}}
	node.Cables = record.Cables{{NIC: "eno1", Switch: "management", Port: fmt.Sprint("Ethernet", n)}}
	for rail := range 2 {
		name := fmt.Sprint("rail", rail)
		node.Interfaces = append(node.Interfaces,
			record.Interface{Name: name, MAC: pf(n, rail), PCIAddress: fmt.Sprintf("0000:1%d:00.0", rail), RDMADevice: fmt.Sprint("mlx5_", rail)})
		for index := range 2 {
			node.Interfaces = append(node.Interfaces, record.Interface{
				Name: fmt.Sprint(name, "v", index), MAC: vf(n, rail, index), PCIAddress: fmt.Sprintf("0000:1%d:01.%d", rail, index), Parent: name,
			})
		}
		node.Cables = append(node.Cables, record.Cable{NIC: name, Switch: fmt.Sprint("leaf-", rail, domain), Port: fmt.Sprintf("Ethernet%d/1", n)})
	}
	return record.Event{Name: record.NodeUpdated, Time: minute(at), Node: node}
}

// recabled moves rail0 to another port.
func recabled(event record.Event, switchName, port string) record.Event {
	event.Node.Cables[1].Switch, event.Node.Cables[1].Port = switchName, port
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
		j.Nodes = append(j.Nodes, gpu(int(addr[2])<<8|int(addr[3])))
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

func in(cluster string, events ...record.Event) []record.Event {
	for i := range events {
		events[i].Resource = record.Resource{"k8s.cluster.name": cluster}
	}
	return events
}
