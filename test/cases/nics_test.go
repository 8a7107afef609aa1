package cases

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.uber.org/zap"
)

func hostNetworkWith(resource string) string {
	return "spec: {hostNetwork: true, containers: [{name: main, resources: {limits: {" + resource + ": 8}}}]}"
}

func TestAnUnderlayIsTheDefaultNetwork(t *testing.T) {
	play(t, "", nil, func(s *scene) {
		s.run(s.pending("a", s.object(job, "train", nil, ""), `metadata: {annotations: {v1.multus-cni.io/default-network: infra/roce-macvlan,
  k8s.v1.cni.cncf.io/network-status: '[{"name":"infra/roce-macvlan","interface":"eth0","mac":"`+mac(1)+`","default":true}]'}},
spec: {containers: [{name: main, resources: {limits: {spidernet.io/hca_shared_devices: 1}}}]}`), "gpu-1")
		s.after(time.Second, "train running [1]")
	})
}

func TestResourcePatternsIgnoreLetterCase(t *testing.T) {
	for settings, resource := range map[string]string{"": "huawei.com/ascend-1980", "receivers::k8s_job::accelerators: [example.com/npu]": "example.com/NPU"} {
		play(t, settings, nil, func(s *scene) {
			s.run(s.pending("a", s.object(job, "train", nil, ""), hostNetworkWith(resource)), "npu-1")
			s.after(time.Second, "train running [npu-1]")
		})
	}
}

func TestAnInfiniBandJobIsToldFromOneWithNoFabric(t *testing.T) {
	play(t, "", nil, func(s *scene) {
		s.run(s.pending("a", s.object(job, "ib", nil, ""), `metadata: {annotations: {k8s.v1.cni.cncf.io/network-status:
  '[{"name":"ml/ib","interface":"ib0","mac":"00:00:01:00:fe:80:00:00:00:00:00:00:02:00:00:ff:fe:00:07:01"}]'}}`), "gpu-1")
		s.running("b", s.object(job, "plain", nil, ""), "cpu-1")
		s.after(time.Second)
		for id, reason := range map[string]string{"ib": "unresolved_nics", "plain": "no_fabric_nic"} {
			assert.Equal(t, 1, s.logs.FilterField(zap.String("id", id)).FilterField(zap.String("reason", reason)).Len(), id)
		}
	})
}

func TestDevicesWithoutNetworkDataDoNotHoldUpTheStart(t *testing.T) {
	const namesClaim = "spec: {resourceClaims: [{name: nics, resourceClaimName: nics}]}"
	t.Run("dra-driver-sriov in Multus mode", func(t *testing.T) {
		play(t, "", nil, func(s *scene) {
			const vf = "{driver: sriovnetwork.k8snetworkplumbingwg.io, pool: gpu-1, device: vf}"
			s.object(claim, "nics", nil, "status: {allocation: {devices: {results: ["+vf+"]}}, devices: ["+vf+"]}")
			s.run(s.pending("a", s.object(job, "train", nil, ""), namesClaim), "gpu-1", 1)
			s.after(time.Second, "train running [1]")
			assert.Zero(t, s.last("train").UnresolvedNICs)
		})
	})
	t.Run("dranet's RDMA-only device, in a bare pod", func(t *testing.T) {
		play(t, "", nil, func(s *scene) {
			const device = "{driver: dra.net, pool: gpu-1, device: "
			const allocation = "allocation: {devices: {results: [" + device + "eth}, " + device + "ib}]}}"
			s.object(claim, "nics", nil, "status: {"+allocation+"}")
			s.run(s.pending("a", nil, namesClaim), "gpu-1")
			s.after(time.Second)
			s.object(claim, "nics", nil, "status: {"+allocation+", devices: ["+device+"eth, networkData: {hardwareAddress: '"+mac(1)+"'}}, "+
				device+"ib, conditions: [{type: Ready, status: 'True', reason: RDMAOnlyDeviceReady}]}]}")
			s.after(time.Second, "a running [1]")
			assert.Zero(t, s.last("a").UnresolvedNICs)
		})
	})
}
