package record

// MaxSize is the most that NIC details may make of a record. It stays under the 4 MiB that a gRPC server takes by default.
const MaxSize = 15 << 18

// What a list's item and a NIC's keys add to their text, in OTLP.
const (
	itemSize = 4
	macSize  = len("00:00:00:00:00:00") + itemSize
	nicSize  = 115
	portSize = 450
	ipSize   = 16
)

// Size is about how many bytes the event's lists, user and account take in a record.
func (e Event) Size() (size int) {
	if e.Health != nil {
		return e.Health.size()
	}
	if e.Node != nil {
		for i := range e.Node.Interfaces {
			size += e.Node.Interfaces[i].Size()
		}
		for i := range e.Node.Ports {
			size += portSize + len(e.Node.Ports[i].UnlistedVFs)*macSize
		}
		return size
	}
	if e.Job == nil {
		return 0
	}
	for i := range e.Holdings {
		size += e.Holdings[i].Size()
	}
	for i := range e.Job.NICs {
		size += e.Job.NICs[i].Size()
	}
	return size + e.Job.sizeWithoutNICs()
}

func (j *Job) sizeWithoutNICs() int {
	size := len(j.MACs)*macSize + len(j.User) + len(j.Account)
	for _, alias := range j.Aliases {
		size += len(alias) + itemSize
	}
	for _, node := range j.Nodes {
		size += len(node) + itemSize
	}
	return size
}

// Size is about how many bytes the NIC takes in a record.
func (i *Interface) Size() int {
	size := nicSize + len(i.Name) + len(i.PCIAddress) + len(i.RDMADevice) + len(i.Parent)
	for _, ip := range i.IPs {
		if size += ipSize; ip.Is6() {
			size += 2 * ipSize
		}
	}
	return size
}

// Size is about how many bytes the NIC takes in a record.
func (n *PodNIC) Size() int { return n.Interface.Size() + len(n.Pod) + len(n.Node) }

// FitNICs gives as many of the first NICs as fit in room, and the room that is left.
func FitNICs(nics []PodNIC, room int) ([]PodNIC, int) {
	for i := range nics {
		if nics[i].Size() > room {
			return nics[:i:i], room
		}
		room -= nics[i].Size()
	}
	return nics, room
}
