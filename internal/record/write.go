package record

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
)

// AddEvent appends an event. Equal events give equal records, log.record.uid included.
func (b *Batch) AddEvent(event Event) {
	b.makeRoom(event.Size())
	attrs := b.add(event.Name, event.Time, event.Resource, event.severity(), event.summary())
	if event.Job != nil {
		writeJob(attrs, event.Job)
	}
	if event.Node != nil {
		writeNode(attrs, event.Node)
	}
	if event.Name == JobHoldings {
		writeHoldings(attrs, event.Holdings)
	}
	if event.Coverage != nil {
		writeCoverage(attrs, event.Coverage)
	}
	if event.Health != nil {
		writeHealth(attrs, event.Health)
	}
	if event.Fault != nil {
		writeFault(attrs, event.Fault)
	}
	putText(attrs, attrSourceID, event.Source)
	if event.Number > 0 {
		attrs.PutInt(attrRecordNumber, int64(event.Number))
	}
	putFlag(attrs, attrCatchUp, event.CatchUp)
	attrs.PutStr(attrRecordUID, event.uid())
}

func (e Event) severity() plog.SeverityNumber {
	if e.Name == SourceCoverage || e.Name == NodeHealth {
		return plog.SeverityNumberDebug
	}
	if e.Name == JobBlocked || e.Job != nil && e.Job.State == Failed || e.Fault != nil && e.Fault.Open && e.Fault.Kind.Class() == porthealth.Fault {
		return plog.SeverityNumberWarn
	}
	return plog.SeverityNumberInfo
}

// uid needs no randomness, since the records of one subject never share a timestamp.
func (e Event) uid() string {
	var subject []string
	if e.Job != nil {
		subject = append(subject, e.Job.ID, e.Job.Pod.UID, e.Job.Pod.Container)
	}
	if e.Node != nil {
		subject = append(subject, e.Node.Name)
	}
	if e.Coverage != nil {
		subject = append(subject, e.Source, string(e.Coverage.Subject))
	}
	if e.Health != nil {
		subject = append(subject, e.Health.Node)
	}
	at := e.Time
	if e.Fault != nil {
		// After a crash, the same news of an episode may be made again at another time.
		at, subject = e.Fault.Since, append(subject, e.Fault.Node, e.Fault.Port, string(e.Fault.Kind), fmt.Sprint(e.Fault.Open))
	}
	identity := fmt.Appendf(nil, "%s %d %q %q", e.Name, at.UnixNano(), e.Resource.Cluster(), subject)
	return uuid.NewSHA1(uuid.NameSpaceOID, identity).String()
}

func writeJob(attrs pcommon.Map, job *Job) {
	putText(attrs, attrJobID, job.ID)
	WriteWorkload(attrs, job.Workload)
	putText(attrs, attrJobState, string(job.State))
	putText(attrs, attrJobReason, job.Reason)
	putTime(attrs, attrJobStartTime, job.Start)
	putTime(attrs, attrJobEndTime, job.End)
	if job.Tenant {
		attrs.PutStr(attrJobType, jobTypeTenant)
	}
	putFlag(attrs, attrJobCorrected, job.Corrected)
	if job.State != "" {
		attrs.PutBool(attrJobHostNetwork, job.HostNetwork)
		putTexts(attrs, attrJobNodes, job.Nodes)
		putTexts(attrs, attrJobMACs, job.MACs.Strings())
	}
	if job.UnresolvedNICs > 0 {
		attrs.PutInt(attrJobUnresolvedNICs, int64(job.UnresolvedNICs))
	}
	nics, _ := FitNICs(job.NICs, MaxSize-job.sizeWithoutNICs())
	if job.NICsTruncated || len(nics) < len(job.NICs) {
		attrs.PutBool(attrJobNICsTruncated, true)
	}
	if len(nics) > 0 {
		list := attrs.PutEmptySlice(attrJobNICs)
		for _, nic := range nics {
			item := list.AppendEmpty().SetEmptyMap()
			item.PutStr(keyPod, nic.Pod)
			item.PutStr(keyNode, nic.Node)
			writeInterface(item, nic.Interface, keyMaster)
		}
	}
	putText(attrs, attrPodName, job.Pod.Name)
	putText(attrs, attrPodUID, job.Pod.UID)
	putText(attrs, attrNodeName, job.Pod.Node)
	putText(attrs, attrContainerName, job.Pod.Container)
	putText(attrs, attrPodState, job.Pod.State)
	putText(attrs, attrPodReason, job.Pod.Reason)
	putText(attrs, attrPodMessage, job.Pod.Message)
}

// WriteWorkload sets the attributes that describe a workload, on a record or a data point.
func WriteWorkload(attrs pcommon.Map, workload Workload) {
	putText(attrs, attrJobName, workload.Name)
	putText(attrs, attrNamespace, workload.Namespace)
	putText(attrs, attrJobKind, workload.Kind.Name)
	putText(attrs, attrJobAPIGroup, workload.Kind.Group)
	putText(attrs, attrJobUID, workload.UID)
	putText(attrs, attrJobQueue, workload.Queue)
	putText(attrs, attrJobUser, Truncate(workload.User))
	putText(attrs, attrJobAccount, Truncate(workload.Account))
	if aliases := fitAliases(workload.Aliases); aliases != nil {
		putTexts(attrs, attrJobAliases, aliases)
	}
	for _, key := range slices.Sorted(maps.Keys(workload.Labels)) {
		attrs.PutStr(attrJobLabelPrefix+key, workload.Labels[key])
	}
}

func writeNode(attrs pcommon.Map, node *Node) {
	attrs.PutStr(attrNodeName, node.Name)
	if len(node.Interfaces) == 0 {
		return
	}
	withMAC, withGUID := node.ByAddress()
	if node.writeInterfaces(attrs.PutEmptySlice(attrNodeInterfaces), withMAC); withGUID != nil {
		node.writeInterfaces(attrs.PutEmptySlice(attrNodeGUIDInterfaces), withGUID)
	}
	if len(node.Ports) > 0 {
		list := attrs.PutEmptySlice(attrNodePorts)
		for _, port := range node.Ports {
			writePort(list.AppendEmpty().SetEmptyMap(), port)
		}
	}
}

func (n *Node) writeInterfaces(list pcommon.Slice, nics []Interface) {
	list.EnsureCapacity(len(nics))
	for _, nic := range nics {
		var switches, switchPorts []string
		for _, port := range n.portsUnder(nic) {
			if port.Switch != "" {
				switches, switchPorts = append(switches, port.Switch), append(switchPorts, port.SwitchPort)
			}
		}
		item := list.AppendEmpty().SetEmptyMap()
		writeInterface(item, nic, keyParent)
		putText(item, keySwitch, strings.Join(switches, ","))
		putText(item, keySwitchPort, strings.Join(switchPorts, ","))
	}
}

func writePort(item pcommon.Map, port Port) {
	writeInterface(item, port.NIC(), keyParent)
	putText(item, keyRole, string(port.Role))
	putText(item, keyLinkLayer, port.LinkLayer)
	putText(item, keyBond, port.Bond)
	putText(item, keySwitch, port.Switch)
	putText(item, keySwitchPort, port.SwitchPort)
	putText(item, keySwitchPortAlias, port.SwitchPortAlias)
	putText(item, keyChassisID, port.ChassisID)
	putText(item, keyLink, string(port.Link))
	putText(item, keyLLDP, string(port.LLDP))
	putText(item, keyPlannedSwitch, port.PlannedSwitch)
	putText(item, keyPlannedSwitchPort, port.PlannedSwitchPort)
	if len(port.UnlistedVFs) > 0 {
		putTexts(item, keyUnlistedVFs, port.UnlistedVFs)
	}
}

// writeInterface takes the key of the NIC's Parent, which is a PF on a node and a master in a pod.
func writeInterface(item pcommon.Map, nic Interface, parentKey string) {
	putText(item, keyName, nic.Name)
	putText(item, keyMAC, nic.MAC.String())
	putText(item, keyGUID, nic.GUID.String())
	if len(nic.IPs) > 0 {
		ips := item.PutEmptySlice(keyIPs)
		for _, ip := range nic.IPs {
			ips.AppendEmpty().SetStr(ip.String())
		}
	}
	putText(item, keyPCIAddress, nic.PCIAddress)
	putText(item, keyRDMADevice, nic.RDMADevice)
	putText(item, parentKey, nic.Parent)
}

func putText(attrs pcommon.Map, key, text string) {
	if text != "" {
		attrs.PutStr(key, text)
	}
}

func putFlag(attrs pcommon.Map, key string, set bool) {
	if set {
		attrs.PutBool(key, true)
	}
}

func putTime(attrs pcommon.Map, key string, at time.Time) {
	if !at.IsZero() {
		attrs.PutStr(key, at.UTC().Format(time.RFC3339Nano))
	}
}

func putTexts(attrs pcommon.Map, key string, texts []string) {
	list := attrs.PutEmptySlice(key)
	list.EnsureCapacity(len(texts))
	for _, text := range texts {
		list.AppendEmpty().SetStr(text)
	}
}
