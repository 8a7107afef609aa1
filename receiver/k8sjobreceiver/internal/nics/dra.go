package nics

import (
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// SRIOVDriver is dra-driver-sriov, which in its Multus mode writes no networkData. Nothing in a claim tells its mode.
const SRIOVDriver = "sriovnetwork.k8snetworkplumbingwg.io"

// Claim is what is kept of a ResourceClaim.
type Claim struct {
	Namespace, Name string
	Allocated       bool
	// ReservedFor has the UIDs of its consumers.
	ReservedFor []string
	Attachments Attachments
	Skipped     SkipCounts
}

// claimStatus has the fields that v1, v1beta2 and v1beta1 have in common.
type claimStatus struct {
	Allocation *struct {
		Devices struct {
			Results []claimDevice `json:"results"`
		} `json:"devices"`
	} `json:"allocation"`
	ReservedFor []struct {
		UID string `json:"uid"`
	} `json:"reservedFor"`
	Devices []claimDevice `json:"devices"`
}

// claimDevice serves for both an allocation result and a device's status.
type claimDevice struct {
	Driver      string             `json:"driver"`
	Pool        string             `json:"pool"`
	Device      string             `json:"device"`
	ShareID     string             `json:"shareID"`
	AdminAccess bool               `json:"adminAccess"`
	Conditions  []metav1.Condition `json:"conditions"`
	NetworkData *struct {
		InterfaceName   string   `json:"interfaceName"`
		HardwareAddress string   `json:"hardwareAddress"`
		IPs             []string `json:"ips"`
	} `json:"networkData"`
}

// Claim reads a ResourceClaim.
func (r *Reader) Claim(object *unstructured.Unstructured) *Claim {
	claim := &Claim{Namespace: object.GetNamespace(), Name: object.GetName()}
	var status claimStatus
	fields, _ := object.Object["status"].(map[string]any)
	// The API server has validated the status, so this fails only on a version that we do not watch.
	if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status) != nil || status.Allocation == nil {
		return claim
	}
	claim.Allocated = true
	for _, consumer := range status.ReservedFor {
		claim.ReservedFor = append(claim.ReservedFor, consumer.UID)
	}
	reported := slices.DeleteFunc(slices.Clone(status.Devices), func(device claimDevice) bool { return device.NetworkData == nil })
	var b builder
	for _, result := range status.Allocation.Devices.Results {
		i := slices.IndexFunc(reported, result.sameDevice)
		switch {
		case result.AdminAccess: // For monitoring: the device is someone else's.
		case i >= 0:
			b.add(reported[i].NetworkData.HardwareAddress, reported[i].describe())
		case !slices.Contains(r.Drivers, result.Driver) && !slices.ContainsFunc(reported, result.sameDriver):
		case result.Driver == SRIOVDriver:
			b.add("", record.HeldNIC{})
			b.maybeInMultus++
		case slices.ContainsFunc(status.Devices, result.isReady):
			// A driver that has set a device up without networkData, as dranet does an RDMA-only one, will add none.
			b.nonEthernet++
			b.keep(result.describe())
		default:
			b.add("", result.describe())
		}
	}
	claim.Attachments, claim.Skipped = b.result()
	return claim
}

func (d claimDevice) sameDriver(other claimDevice) bool { return d.Driver == other.Driver }

func (d claimDevice) sameDevice(other claimDevice) bool {
	return d.sameDriver(other) && d.Pool == other.Pool && d.Device == other.Device && d.ShareID == other.ShareID
}

func (d claimDevice) isReady(status claimDevice) bool {
	return d.sameDevice(status) && meta.IsStatusConditionTrue(status.Conditions, "Ready")
}

// pciName is how dranet names a PCI device, as in pci-0000-3b-00-2.
var pciName = regexp.MustCompile(`^pci-([0-9a-f]{4,8})-([0-9a-f]{2})-([0-9a-f]{2})-([0-7])$`)

func (d claimDevice) describe() (nic record.HeldNIC) {
	if pciName.MatchString(d.Device) {
		nic.PCIAddress = pciName.ReplaceAllString(d.Device, "$1:$2:$3.$4")
	}
	if d.NetworkData != nil {
		nic.Name = usableField(d.NetworkData.InterfaceName)
		for _, ip := range d.NetworkData.IPs {
			nic.IPs = appendIP(nic.IPs, ip)
		}
	}
	return nic
}
