package nics

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func TestClaim(t *testing.T) {
	object := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(`
metadata: {namespace: ml, name: rails}
status:
  reservedFor: [{uid: pod-1}]
  allocation:
    devices:
      results:
        - {driver: other.example, pool: a, device: reported}
        - {driver: other.example, pool: a, device: late}
        - {driver: other.example, pool: a, device: watched, adminAccess: true}
        - {driver: other.example, pool: a, device: shared, shareID: mine}
        - {driver: dra.net, pool: a, device: late}
        - {driver: gpu.example, pool: a, device: gpu-0}
  devices:
    - driver: other.example
      pool: a
      device: reported
      networkData: {interfaceName: rail0, hardwareAddress: "02:00:00:00:00:01", ips: [198.51.100.7/32, "fe80::10:1/64"]}
    - {driver: other.example, pool: a, device: watched, networkData: {hardwareAddress: "02:00:00:00:00:02"}}
    - {driver: other.example, pool: a, device: shared, shareID: theirs, networkData: {hardwareAddress: "02:00:00:00:00:03"}}
    - {driver: gpu.example, pool: a, device: gpu-0}
`), &object.Object))
	reader := &Reader{Drivers: []string{"dra.net"}}
	assert.Equal(t, &Claim{Namespace: "ml", Name: "rails", Allocated: true, ReservedFor: []string{"pod-1"}, Attachments: Attachments{
		MACs:       macs(1),
		NICs:       record.PackNICs(record.HeldNIC{Interface: record.Interface{Name: "rail0", MAC: macs(1)[0], IPs: []netip.Addr{netip.MustParseAddr("198.51.100.7")}}}),
		Unresolved: 3, Unaddressed: 3,
	}}, reader.Claim(object))

	delete(object.Object, "status")
	assert.Equal(t, &Claim{Namespace: "ml", Name: "rails"}, reader.Claim(object))
}

func TestDevicesThatNeverGetNetworkData(t *testing.T) {
	read := func(driver, status string) Attachments {
		object := &unstructured.Unstructured{}
		device := "driver: " + driver + ", pool: a, device: "
		require.NoError(t, yaml.Unmarshal([]byte("status: {allocation: {devices: {results: [{"+device+"x}, {"+device+"z}]}}, devices: [{"+device+"x, "+status+"}]}"), &object.Object))
		return (&Reader{Drivers: []string{"dra.net", SRIOVDriver}}).Claim(object).Attachments
	}
	const ready = "conditions: [{type: Ready, status: 'True', reason: RDMAOnlyDeviceReady, lastTransitionTime: '2026-01-01T00:00:00Z'}]"
	assert.Equal(t, Attachments{NonEthernet: 1, Unresolved: 1, Unaddressed: 2}, read("dra.net", ready))
	assert.Equal(t, Attachments{Unresolved: 2, Unaddressed: 2}, read("dra.net", "conditions: [{type: Ready, status: 'False'}]"))
	assert.Zero(t, read("gpu.example", ready))

	sriov := read(SRIOVDriver, "data: {driver: mlx5_core}")
	for multusNICs, want := range []int16{2, 1, 0, 0} {
		assert.Equal(t, want, sriov.WithMultus(Attachments{MACs: macs(1, 2, 3)[:multusNICs]}).Unresolved)
	}
}
