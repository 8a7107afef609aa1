package outbox

import (
	"cmp"
	"fmt"
	"path"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Kind says whether a key is a job or a node.
type Kind string

// The kinds of key.
const (
	KindJob  Kind = "job"
	KindNode Kind = "node"
)

// Key is a job or a node, by its id in CloudVision.
type Key struct {
	Kind Kind
	ID   string
}

func (k Key) String() string { return fmt.Sprintf("%s %.300q", k.Kind, k.ID) }

// Unqualified drops the location that qualify_node_names puts before a node's name.
func (k Key) Unqualified() Key {
	if k.Kind == KindNode {
		k.ID = path.Base(k.ID)
	}
	return k
}

// KeyOf gives the key of a record, before any location is put into it.
func KeyOf(event record.Event) Key {
	if event.Job != nil {
		return Key{KindJob, event.Job.ID}
	}
	return Key{KindNode, event.Node.Name}
}

func (k Key) storageKey() string { return string(k.Kind) + "/" + k.ID }

// JobKey gives the key of a run.
func JobKey(id string) Key { return Key{KindJob, id} }

// NodeKey gives the key of a node of the cluster, or of the exporter's own location if that is "".
func (s Settings) NodeKey(name, cluster string) Key {
	if s.QualifyNodeNames {
		name = cmp.Or(cluster, s.Location) + "/" + name
	}
	return Key{KindNode, name}
}
