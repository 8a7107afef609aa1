package outbox

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// MaxTextBytes bounds ids, names and locations. They become storage keys, and no shorter list could make up for them.
const MaxTextBytes = 1024

// Update is a valid record on its way into the outbox, with the settings applied.
type Update struct {
	Key Key
	// Time is zero for a record without a timestamp, until the outbox gives it one.
	Time  time.Time
	final bool
	// payload has both of a job's lists, as the key may be bound to another than prefers.
	payload Payload
	prefers ListKind

	Origin Origin
	// unresolvedNICs explains a job that is skipped.
	unresolvedNICs bool

	unsentSums unsentSums

	// repeatable is set if a processor in this collector can send it again, so that it need not be stored.
	repeatable bool
	// replayed is set if it is the key's stored record, taken in again.
	replayed bool

	// event is the record as it came.
	event record.Event
	// Admission is set by the outbox.
	Admission Admission
}

// ErrNoLocation is not permanent: the sender must keep the record until the exporter's settings are mended.
var ErrNoLocation = errors.New("it has no location: set the exporter's `location`, or the resource attribute k8s.cluster.name")

// ErrNoMAC is no fault of the record. CloudVision knows only Ethernet NICs, and takes no empty list.
var ErrNoMAC = errors.New("none of the node's NICs has a MAC")

// NewUpdate fails for a record that cannot be sent.
func (s Settings) NewUpdate(event record.Event, repeatable bool) (Update, error) {
	cluster := strings.TrimSpace(event.Resource.Cluster())
	location := cmp.Or(cluster, s.Location)
	u := Update{Key: KeyOf(event), Time: event.Time, payload: Payload{Location: location}, Origin: Origin{Cluster: cluster}, event: event, repeatable: repeatable}
	switch {
	case location == "":
		return Update{}, ErrNoLocation
	case max(len(location), len(u.Key.ID)) > MaxTextBytes || event.Job != nil && len(event.Job.Name) > MaxTextBytes:
		return Update{}, fmt.Errorf("its id, name or location is longer than %d bytes", MaxTextBytes)
	case !u.Time.IsZero() && u.Time.Unix() < 0:
		return Update{}, errors.New("its timestamp is beyond the year 2262")
	}
	nodePrefix := ""
	if s.QualifyNodeNames {
		nodePrefix = location + "/"
	}
	if event.Job != nil {
		u.setJob(event.Job, s.Allocation, nodePrefix)
		return u, nil
	}
	u.Key.ID = nodePrefix + u.Key.ID
	if u.final = event.Name == record.NodeRemoved; u.final {
		return u, nil
	}
	withMAC, withGUID := event.Node.ByAddress()
	if withMAC == nil && withGUID != nil {
		return Update{}, ErrNoMAC
	}
	var err error
	u.unsentSums = unsentSumsOf(event.Node)
	u.payload.Inventory, err = packInventory(withMAC, s.IncludeIPv6)
	return u, err
}

func (u *Update) setJob(job *record.Job, mode Allocation, nodePrefix string) {
	u.final, u.prefers = job.State.Final(), mode.listFor(job)
	u.Origin.Namespace, u.Origin.Name = job.Namespace, job.Name
	if len(job.Namespace) > MaxTextBytes {
		// CloudVision is not sent the namespace, so its length is no reason to refuse the job.
		u.Origin.Namespace = ""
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
