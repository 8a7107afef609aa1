package nics

import (
	"cmp"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Definition is what is kept of a NetworkAttachmentDefinition.
type Definition struct {
	Namespace, Name string
	// Master is the node's interface that the network's NICs are made on, if it names one.
	Master string
	// SharesMAC is set if those NICs all have the MAC of their master.
	SharesMAC bool
	// Resource is what a pod asks a device plugin for, to get one of those NICs.
	Resource string
	// Since is when it was last changed. A pod that is older may have been attached by another definition.
	Since time.Time
}

// FullName is namespace/name.
func (d *Definition) FullName() string { return d.Namespace + "/" + d.Name }

// ReadDefinition trims a NetworkAttachmentDefinition.
func ReadDefinition(object *unstructured.Unstructured) *Definition {
	d := &Definition{Namespace: object.GetNamespace(), Name: object.GetName(), Since: lastChange(object)}
	d.Resource = usableField(object.GetAnnotations()["k8s.v1.cni.cncf.io/resourceName"])
	text, _, _ := unstructured.NestedString(object.Object, "spec", "config")
	config := gjson.Parse(text)
	for _, plugin := range append([]gjson.Result{config}, config.Get("plugins").Array()...) {
		if kind := plugin.Get("type").Str; slices.Contains([]string{"macvlan", "ipvlan", "vlan"}, kind) {
			if d.SharesMAC = kind != "macvlan"; !plugin.Get("linkInContainer").Bool() {
				d.Master = record.Intern(usableField(plugin.Get("master").Str))
			}
			break
		}
	}
	return d
}

func lastChange(object *unstructured.Unstructured) time.Time {
	last := object.GetCreationTimestamp().Time
	if object.GetGeneration() <= 1 {
		return last
	}
	managers := object.GetManagedFields()
	for _, manager := range managers {
		if manager.Time != nil && manager.Time.After(last) {
			last = manager.Time.Time
		}
	}
	if len(managers) == 0 {
		return time.Now().Truncate(time.Second)
	}
	return last
}

// hasMaster reports whether its NICs are made on one of the node's interfaces. It is false for nil.
func (d *Definition) hasMaster() bool { return d != nil && (d.SharesMAC || d.Master != "") }

// Definitions has every NetworkAttachmentDefinition.
type Definitions struct {
	// byName is by namespace/name.
	byName map[string]*Definition
	// withMaster counts those that have one. Most clusters have none, and then no pod's NICs need be unpacked.
	withMaster int
}

// NewDefinitions has none.
func NewDefinitions() *Definitions { return &Definitions{byName: map[string]*Definition{}} }

// Change says what an edit of Definitions has changed.
type Change struct {
	// Master is set for a master or a shared MAC. Resource is set for a resource, and for a definition that came or went.
	Master, Resource bool
}

// Get takes namespace/name, and gives nil for a network that is not defined.
func (all *Definitions) Get(name string) *Definition { return all.byName[name] }

// Put replaces the definition of that name.
func (all *Definitions) Put(d *Definition) (change Change) {
	all.set(d.FullName(), d, &change)
	return change
}

// Delete forgets the definition of that name.
func (all *Definitions) Delete(d *Definition) (change Change) {
	all.set(d.FullName(), nil, &change)
	return change
}

// Replace takes a list of all that are in the namespaces which it covers.
func (all *Definitions) Replace(listed []*Definition, covers func(namespace string) bool) (change Change) {
	isListed := make(map[string]bool, len(listed))
	for _, d := range listed {
		isListed[d.FullName()] = true
		all.set(d.FullName(), d, &change)
	}
	for name, d := range all.byName {
		if covers(d.Namespace) && !isListed[name] {
			all.set(name, nil, &change)
		}
	}
	return change
}

// set deletes the name if next is nil.
func (all *Definitions) set(name string, next *Definition, change *Change) {
	last := all.byName[name]
	if last.hasMaster() {
		all.withMaster--
	}
	if next.hasMaster() {
		all.withMaster++
	}
	if next == nil {
		delete(all.byName, name)
	} else {
		all.byName[name] = next
	}
	before, after := cmp.Or(last, &Definition{}), cmp.Or(next, &Definition{})
	change.Master = change.Master || before.Master != after.Master || before.SharesMAC != after.SharesMAC
	change.Resource = change.Resource || before.Resource != after.Resource || (last == nil) != (next == nil)
}

// WithMasters gives each NIC without a parent the master of its network, as that was defined when the pod was attached.
func (all *Definitions) WithMasters(packed record.PackedNICs, attached time.Time) record.PackedNICs {
	if all.withMaster == 0 {
		return packed
	}
	nics := slices.Collect(packed.All())
	for i := range nics {
		if d := all.Get(nics[i].Network); d != nil && nics[i].Parent == "" && !d.Since.After(attached) {
			nics[i].Parent = d.Master
		}
	}
	return record.PackNICs(nics...)
}

// SharedMACs gives those that other pods on the node can have too.
func (all *Definitions) SharedMACs(packed record.PackedNICs) mac.Set {
	if all.withMaster == 0 {
		return nil
	}
	var shared []mac.Addr
	for nic := range packed.All() {
		if d := all.Get(nic.Network); d != nil && d.SharesMAC && !nic.MAC.IsZero() {
			shared = append(shared, nic.MAC)
		}
	}
	return mac.NewSet(shared...)
}
