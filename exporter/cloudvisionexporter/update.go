package cloudvisionexporter

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"path"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// maxTextBytes bounds ids, names and locations. They become storage keys, and no shorter list could make up for them.
const maxTextBytes = 1024

type keyKind string

const (
	jobKey  keyKind = "job"
	nodeKey keyKind = "node"
)

// key is a job or a node, by its id in CloudVision.
type key struct {
	kind keyKind
	id   string
}

func (k key) String() string { return fmt.Sprintf("%s %.300q", k.kind, k.id) }

// unqualified drops the location that qualify_node_names puts before a node's name.
func (k key) unqualified() key {
	if k.kind == nodeKey {
		k.id = path.Base(k.id)
	}
	return k
}

func keyOf(event record.Event) key {
	if event.Job != nil {
		return key{jobKey, event.Job.ID}
	}
	return key{nodeKey, event.Node.Name}
}

// update is a valid record on its way into the outbox, with the settings applied.
type update struct {
	key key
	// time is zero for a record without a timestamp, until the outbox gives it one.
	time  time.Time
	final bool
	// payload has both of a job's lists, as the key may be bound to another than prefers.
	payload payload
	prefers listKind

	origin origin
	// unresolvedNICs explains a job that is skipped.
	unresolvedNICs bool

	// cablesSum is a checksum of what a node's record has beyond its payload.
	cablesSum uint64

	// event is the record as it came.
	event record.Event
	// admission is set by the outbox.
	admission admission
}

// errNoLocation is not permanent: the sender must keep the record until the exporter's settings are mended.
var errNoLocation = errors.New("it has no location: set the exporter's `location`, or the resource attribute k8s.cluster.name")

func newUpdate(event record.Event, config *Config) (update, error) {
	cluster := strings.TrimSpace(event.Resource.Cluster())
	location := cmp.Or(cluster, config.location())
	u := update{key: keyOf(event), time: event.Time, payload: payload{Location: location}, origin: origin{Cluster: cluster}, event: event}
	switch {
	case location == "":
		return update{}, errNoLocation
	case max(len(location), len(u.key.id)) > maxTextBytes || event.Job != nil && len(event.Job.Name) > maxTextBytes:
		return update{}, fmt.Errorf("its id, name or location is longer than %d bytes", maxTextBytes)
	case !u.time.IsZero() && u.time.Unix() < 0:
		return update{}, errors.New("its timestamp is beyond the year 2262")
	}
	nodePrefix := ""
	if config.QualifyNodeNames {
		nodePrefix = location + "/"
	}
	if event.Job != nil {
		u.setJob(event.Job, config.Allocation, nodePrefix)
		return u, nil
	}
	u.key.id = nodePrefix + u.key.id
	if u.final = event.Name == record.NodeRemoved; u.final {
		return u, nil
	}
	var err error
	u.cablesSum = cablesSum(event.Node)
	u.payload.Inventory, err = packInventory(event.Node.Interfaces, config.IncludeIPv6)
	return u, err
}

func (u *update) setJob(job *record.Job, mode allocation, nodePrefix string) {
	u.final, u.prefers = job.State.Final(), mode.listFor(job)
	u.origin.Namespace, u.origin.Name = job.Namespace, job.Name
	if len(job.Namespace) > maxTextBytes {
		// CloudVision is not sent the namespace, so its length is no reason to refuse the job.
		u.origin.Namespace = ""
	}
	u.unresolvedNICs = job.UnresolvedNICs > 0
	p := &u.payload
	p.Name, p.State, p.Tenant, p.Start, p.End, p.MACs = job.Name, job.State, job.Tenant, job.Start, job.End, job.MACs
	p.Yields, p.Corrected = job.YieldsToEarlierFinish(), job.Corrected
	p.Nodes = make([]string, len(job.Nodes))
	for i, node := range job.Nodes {
		p.Nodes[i] = nodePrefix + node
	}
}

// nodeSums are checksums of what a node's record has for CloudVision, and of what ties its NICs to switch ports.
type nodeSums struct {
	Sent   uint64 `json:"sent"`
	Cables uint64 `json:"cables"`
}

func (u *update) nodeSums() nodeSums {
	sent := fnv.New64a()
	fmt.Fprintf(sent, "%q %s", u.payload.Location, []byte(u.payload.Inventory))
	return nodeSums{sent.Sum64(), u.cablesSum}
}

func cablesSum(node *record.Node) uint64 {
	sum := fnv.New64a()
	fmt.Fprintf(sum, "%q", node.Ports)
	for _, nic := range node.Interfaces {
		_, _ = io.WriteString(sum, nic.PCIAddress+" "+nic.Parent+" ") // A hash takes every write.
	}
	return sum.Sum64()
}

func (a allocation) listFor(job *record.Job) listKind {
	suitsNodes := job.HostNetwork || job.Tenant && len(job.MACs) == 0
	if a == allocationNode || a == allocationAuto && suitsNodes && len(job.Nodes) > 0 {
		return nodeList
	}
	return interfaceList
}
