package record

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/fabricjobs/otelcol-cloudvision/internal/guid"
	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
)

// IsStateChange reports whether the record says what a job holds or what a node has.
func IsStateChange(log plog.LogRecord) bool {
	return slices.Contains([]Name{JobStarted, JobUpdated, JobFinished, NodeUpdated, NodeRemoved}, Name(log.EventName()))
}

// ReadResource gives a resource's attributes as text.
func ReadResource(resource pcommon.Resource) Resource {
	if resource.Attributes().Len() == 0 {
		return nil
	}
	texts := make(Resource, resource.Attributes().Len())
	for key, value := range resource.Attributes().All() {
		texts[key] = value.AsString()
	}
	return texts
}

// ReadStateChange reads a record for which IsStateChange holds, whoever wrote it.
//
// An error names every attribute that is missing or unusable, and comes with whatever could be read,
// so that the caller can say which job or node it is about. Bad items of a list do not spoil the
// record: they are left out, and counted in skipped. A record without a timestamp has a zero Time.
func ReadStateChange(resource Resource, log plog.LogRecord) (event Event, skipped int, err error) {
	event, attrs := readCommon(resource, log)
	if event.Name == NodeUpdated || event.Name == NodeRemoved {
		event.Node = readNode(attrs, event.Name)
	} else {
		event.Job = readJob(attrs, event.Name)
	}
	if len(attrs.problems) > 0 {
		err = errors.New(strings.Join(attrs.problems, "; "))
	}
	return event, attrs.skipped, err
}

func readCommon(resource Resource, log plog.LogRecord) (Event, *fields) {
	attrs := newFields(log.Attributes())
	event := Event{
		Name: Name(log.EventName()), Resource: resource,
		CatchUp: attrs.flag(attrCatchUp), Source: attrs.text(attrSourceID), Number: uint64(attrs.number(attrRecordNumber)),
	}
	if log.Timestamp() != 0 {
		event.Time = log.Timestamp().AsTime()
	}
	return event, attrs
}

func readWorkload(attrs *fields) Workload {
	return Workload{
		UID:       attrs.text(attrJobUID),
		Name:      attrs.requiredText(attrJobName),
		Namespace: attrs.text(attrNamespace),
		Kind:      Kind{Group: attrs.text(attrJobAPIGroup), Name: attrs.text(attrJobKind)},
		Queue:     attrs.text(attrJobQueue),
		Labels:    attrs.textsWithPrefix(attrJobLabelPrefix),
		User:      Truncate(attrs.text(attrJobUser)),
		Account:   Truncate(attrs.text(attrJobAccount)),
		Aliases:   fitAliases(attrs.texts(attrJobAliases)),
	}
}

func readJob(attrs *fields, name Name) *Job {
	job := &Job{
		ID:             attrs.requiredText(attrJobID),
		Workload:       readWorkload(attrs),
		State:          readState(attrs, name),
		Reason:         attrs.text(attrJobReason),
		Start:          attrs.requiredTime(attrJobStartTime),
		Nodes:          slices.Compact(slices.Sorted(slices.Values(attrs.texts(attrJobNodes)))),
		MACs:           mac.NewSet(parseEach(attrs, attrs.texts(attrJobMACs), mac.Parse)...),
		UnresolvedNICs: attrs.number(attrJobUnresolvedNICs),
		HostNetwork:    attrs.flag(attrJobHostNetwork),
		Corrected:      attrs.flag(attrJobCorrected),
	}
	if name == JobFinished {
		job.End = attrs.requiredTime(attrJobEndTime)
		if !job.End.IsZero() && job.End.Before(job.Start) {
			attrs.invalid(attrJobEndTime, "is before "+attrJobStartTime)
		}
	}
	if len(job.Nodes) == 0 && len(job.MACs) == 0 {
		attrs.invalid(attrJobNodes+" or "+attrJobMACs, "must have a usable item")
	}
	jobType := attrs.text(attrJobType)
	job.Tenant = strings.EqualFold(jobType, jobTypeTenant)
	if jobType != "" && !job.Tenant {
		attrs.invalid(attrJobType, fmt.Sprintf("must be %q or absent, not %q", jobTypeTenant, jobType))
	}
	attrs.eachItem(attrJobNICs, func(item *fields) {
		job.NICs = append(job.NICs, PodNIC{Interface: readInterface(item, keyMaster), Pod: item.text(keyPod), Node: item.text(keyNode)})
	})
	return job
}

func readState(attrs *fields, name Name) State {
	state := State(strings.ToLower(attrs.requiredText(attrJobState)))
	switch {
	case state == "":
	case name == JobFinished && !state.Final():
		attrs.invalid(attrJobState, fmt.Sprintf("must be %s, %s or %s in %s, not %q", Completed, Failed, Cancelled, name, state))
	case name != JobFinished && state != Running:
		attrs.invalid(attrJobState, fmt.Sprintf("must be %s in %s, not %q", Running, name, state))
	}
	return state
}

func readNode(attrs *fields, name Name) *Node {
	node := &Node{Name: attrs.requiredText(attrNodeName)}
	if name == NodeRemoved {
		return node
	}
	attrs.eachItem(attrNodePorts, func(item *fields) {
		if port := readPort(item); port.Name != "" && len(node.Ports) < MaxPorts {
			node.Ports = append(node.Ports, port)
		}
	})
	listsPorts := node.Ports != nil
	add := func(item *fields) {
		nic := readInterface(item, keyParent)
		if !nic.Identified() {
			attrs.skipped++
			return
		}
		node.Interfaces = append(node.Interfaces, nic)
		if !listsPorts {
			node.addPortOf(nic, item.text(keySwitch), item.text(keySwitchPort))
		}
	}
	attrs.eachItem(attrNodeInterfaces, add)
	attrs.eachItem(attrNodeGUIDInterfaces, add)
	if len(node.Interfaces) == 0 {
		attrs.invalid(attrNodeInterfaces, fmt.Sprintf("must have an item with a %s and a %s", keyName, keyMAC))
	}
	return node
}

// addPortOf is for a record that lists only interfaces. One with several switches is no port.
func (n *Node) addPortOf(nic Interface, switchName, switchPort string) {
	name := cmp.Or(nic.Parent, nic.Name)
	if n.indexOfPort(name) < 0 && len(n.Ports) < MaxPorts && !strings.Contains(switchName, ",") {
		n.Ports = append(n.Ports, Port{Name: name})
	}
	i := n.indexOfPort(name)
	if i < 0 {
		return
	}
	if port := &n.Ports[i]; nic.Parent == "" {
		port.MAC, port.GUID, port.PCIAddress, port.RDMADevice = nic.MAC, nic.GUID, nic.PCIAddress, nic.RDMADevice
	}
	if port := &n.Ports[i]; port.Switch == "" && switchName != "" && switchPort != "" {
		port.Switch, port.SwitchPort = switchName, switchPort
	}
}

func readPort(item *fields) Port {
	nic := readInterface(item, keyParent)
	return Port{
		Name: nic.Name, MAC: nic.MAC, GUID: nic.GUID, PCIAddress: nic.PCIAddress, RDMADevice: nic.RDMADevice,
		Role: Role(item.text(keyRole)), LinkLayer: item.text(keyLinkLayer), Bond: item.text(keyBond),
		Switch: item.text(keySwitch), SwitchPort: item.text(keySwitchPort), SwitchPortAlias: item.text(keySwitchPortAlias), ChassisID: item.text(keyChassisID),
		Link: Link(item.text(keyLink)), LLDP: interfacestate.LLDPState(item.text(keyLLDP)),
		PlannedSwitch: item.text(keyPlannedSwitch), PlannedSwitchPort: item.text(keyPlannedSwitchPort),
		UnlistedVFs: item.texts(keyUnlistedVFs),
	}
}

func readInterface(item *fields, parentKey string) Interface {
	// A bad address reads as unknown.
	var id guid.GUID
	addr, noMAC := mac.Parse(item.text(keyMAC))
	if noMAC != nil {
		id, _ = guid.Parse(item.text(keyGUID))
	}
	return Interface{
		Name:       item.text(keyName),
		MAC:        addr,
		GUID:       id,
		IPs:        parseEach(item, item.texts(keyIPs), ParseIP),
		PCIAddress: item.text(keyPCIAddress),
		RDMADevice: item.text(keyRDMADevice),
		Parent:     item.text(parentKey),
	}
}
