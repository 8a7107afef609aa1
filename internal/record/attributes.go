package record

const (
	attrClusterName   = "k8s.cluster.name"
	attrNamespace     = "k8s.namespace.name"
	attrNodeName      = "k8s.node.name"
	attrPodName       = "k8s.pod.name"
	attrPodUID        = "k8s.pod.uid"
	attrContainerName = "k8s.container.name"
	attrRecordUID     = "log.record.uid"

	attrJobID             = "fabric.job.id"
	attrJobUID            = "fabric.job.uid"
	attrJobName           = "fabric.job.name"
	attrJobKind           = "fabric.job.kind"
	attrJobAPIGroup       = "fabric.job.api_group"
	attrJobState          = "fabric.job.state"
	attrJobReason         = "fabric.job.reason"
	attrJobStartTime      = "fabric.job.start_time"
	attrJobEndTime        = "fabric.job.end_time"
	attrJobNodes          = "fabric.job.nodes"
	attrJobMACs           = "fabric.job.macs"
	attrJobNICs           = "fabric.job.nics"
	attrJobNICsTruncated  = "fabric.job.nics_truncated"
	attrJobUnresolvedNICs = "fabric.job.unresolved_nics"
	attrJobHostNetwork    = "fabric.job.host_network"
	attrJobCorrected      = "fabric.job.corrected"
	attrJobType           = "fabric.job.type"
	attrJobQueue          = "fabric.job.queue"
	attrJobLabelPrefix    = "fabric.job.label."

	attrPodState   = "fabric.pod.state"
	attrPodReason  = "fabric.pod.reason"
	attrPodMessage = "fabric.pod.message"

	attrNodeInterfaces = "fabric.node.interfaces"

	attrCatchUp     = "fabric.catch_up"
	attrObservation = "fabric.observation"
)

// The keys of an item of attrNodeInterfaces or attrJobNICs.
const (
	keyName       = "name"
	keyMAC        = "mac"
	keyIPs        = "ips"
	keyPCIAddress = "pci_address"
	keyRDMADevice = "rdma_device"
	keyParent     = "parent"
	keySwitch     = "switch"
	keySwitchPort = "switch_port"
	keyPod        = "pod"
	keyNode       = "node"
)

const jobTypeTenant = "tenant"
