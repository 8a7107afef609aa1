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
	attrJobUser           = "fabric.job.user"
	attrJobAccount        = "fabric.job.account"
	attrJobAliases        = "fabric.job.aliases"
	attrJobHoldings       = "fabric.job.holdings"
	attrJobLabelPrefix    = "fabric.job.label."

	attrPodState   = "fabric.pod.state"
	attrPodReason  = "fabric.pod.reason"
	attrPodMessage = "fabric.pod.message"

	attrNodeInterfaces = "fabric.node.interfaces"
	// attrNodeGUIDInterfaces keeps the NICs without a MAC from readers that rely on one.
	attrNodeGUIDInterfaces = "fabric.node.infiniband_interfaces"
	attrNodePorts          = "fabric.node.ports"

	attrHealthTime     = "fabric.health.time"
	attrHealthStopped  = "fabric.health.stopped"
	attrHealthPeriods  = "fabric.health.periods"
	attrHealthEpisodes = "fabric.health.episodes"

	attrNICName     = "fabric.nic.name"
	attrSwitchName  = "fabric.switch.name"
	attrSwitchPort  = "fabric.switch.port"
	attrFaultPrefix = "fabric.fault."

	attrSourceID     = "fabric.source.id"
	attrRecordNumber = "fabric.record.number"

	attrCoverageSubject = "fabric.coverage.subject"
	attrCoverageSince   = "fabric.coverage.since"
	attrCoverageUntil   = "fabric.coverage.until"
	attrCoverageOpen    = "fabric.coverage.open"
	attrRetractedSince  = "fabric.coverage.retracted_since"
	attrRetractedUntil  = "fabric.coverage.retracted_until"
	attrCoverageFirst   = "fabric.coverage.first_record"
	attrCoverageLast    = "fabric.coverage.last_record"

	attrCatchUp     = "fabric.catch_up"
	attrObservation = "fabric.observation"
)

// The keys of an item of attrNodeInterfaces, attrNodeGUIDInterfaces or attrJobNICs.
const (
	keyName       = "name"
	keyMAC        = "mac"
	keyGUID       = "guid"
	keyIPs        = "ips"
	keyPCIAddress = "pci_address"
	keyRDMADevice = "rdma_device"
	keyMaster     = "master"
	keyParent     = "parent"
	keySwitch     = "switch"
	keySwitchPort = "switch_port"
	keyPod        = "pod"
	keyNode       = "node"
)

// The further keys of an item of attrNodePorts.
const (
	keyRole              = "role"
	keyBond              = "bond"
	keyLinkLayer         = "link_layer"
	keyLink              = "link"
	keyLLDP              = "lldp"
	keySwitchPortAlias   = "switch_port_alias"
	keyPlannedSwitch     = "planned_switch"
	keyPlannedSwitchPort = "planned_switch_port"
	keyChassisID         = "chassis_id"
	keyUnlistedVFs       = "unlisted_vfs"
)

// The further keys of an item of attrJobHoldings, and of its NICs.
const (
	keyID          = "id"
	keyPodUID      = "pod_uid"
	keyPodIP       = "pod_ip"
	keyStartTime   = "start_time"
	keyEndTime     = "end_time"
	keyStartUnseen = "start_unseen"
	keyEndUnseen   = "end_unseen"
	keyUnconfirmed = "unconfirmed_since"
	keyNICs        = "nics"
	keyNetwork     = "network"
)

// The further keys of an item of attrHealthPeriods or attrHealthEpisodes. Those of an episode also follow attrFaultPrefix.
const (
	keyPort         = "port"
	keyRDMAOnly     = "rdma_only"
	keyProblem      = "problem"
	keyLacks        = "lacks"
	keyClass        = "class"
	keyKind         = "kind"
	keyState        = "state"
	keyLastSeenTime = "last_seen_time"
	keyCounter      = "counter"
	keyAmount       = "amount"
	keyThreshold    = "threshold"
	keyJobs         = "jobs"
)

// The further keys of one of the jobs of a fault.
const (
	keyNamespace = "namespace"
	keyQueue     = "queue"
	keyUser      = "user"
	keyAccount   = "account"
	keyLabels    = "labels"
	keyInferred  = "inferred"
)

const jobTypeTenant = "tenant"
