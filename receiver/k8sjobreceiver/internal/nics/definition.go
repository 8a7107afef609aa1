package nics

import (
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

// Definitions has, by namespace/name, those that say anything about their NICs.
type Definitions map[string]*Definition

// Put replaces the definition of that name.
func (all Definitions) Put(d *Definition) {
	if all.Delete(d); d.SharesMAC || d.Master != "" {
		all[d.FullName()] = d
	}
}

// Delete forgets the definition of that name.
func (all Definitions) Delete(d *Definition) { delete(all, d.FullName()) }

// WithMasters gives each NIC without a parent the master of its network, as that was defined when the pod was attached.
func (all Definitions) WithMasters(packed record.PackedNICs, attached time.Time) record.PackedNICs {
	if len(all) == 0 {
		return packed
	}
	nics := slices.Collect(packed.All())
	for i := range nics {
		if d := all[nics[i].Network]; d != nil && nics[i].Parent == "" && !d.Since.After(attached) {
			nics[i].Parent = d.Master
		}
	}
	return record.PackNICs(nics...)
}

// SharedMACs gives those that other pods on the node can have too.
func (all Definitions) SharedMACs(packed record.PackedNICs) mac.Set {
	if len(all) == 0 {
		return nil
	}
	var shared []mac.Addr
	for nic := range packed.All() {
		if d := all[nic.Network]; d != nil && d.SharesMAC && !nic.MAC.IsZero() {
			shared = append(shared, nic.MAC)
		}
	}
	return mac.NewSet(shared...)
}
