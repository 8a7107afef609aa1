package nodestatereceiver

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// newestWatermark lets time pass first.
func (r *rig) newestWatermark(after time.Duration) record.Watermark {
	r.take(after)
	require.NotEmpty(r.t, r.watermarks)
	return r.watermarks[len(r.watermarks)-1]
}

func TestNoTimeIsVouchedForUntilEveryWatchHasListed(t *testing.T) {
	withRig(t, func(r *rig) {
		r.awaitCableSources()
		r.statesListed(scopeA, []*stateObject{r.object(scopeA, "gpu-1", "rail0", 1)})
		r.statesListed(scopeB, nil)
		assert.Equal(r.t, record.Watermark{Subject: record.SubjectNodes}, r.newestWatermark(time.Minute))
		r.nodesInterrupted(kube.Forbidden)
		assert.True(r.t, r.newestWatermark(time.Second).Open, "Nodes that may not be read have no cables to add")
	})
}

func TestWhatEndsAWatermark(t *testing.T) {
	beginsAgain := func(r *rig) {
		mended := time.Now()
		mark := r.newestWatermark(time.Minute)
		assert.True(r.t, mark.Open)
		assert.WithinRange(r.t, mark.Since, mended, mended.Add(11*time.Second))
	}
	for name, play := range map[string]func(r *rig, first record.Watermark){
		"not a change that is accepted": func(r *rig, first record.Watermark) {
			r.stateChanged(scopeA, r.object(scopeA, "gpu-1", "rail1", 1))
			first.Until = first.Until.Add(time.Minute)
			assert.Equal(r.t, first, r.newestWatermark(time.Minute))
		},
		"a watch that fails": func(r *rig, first record.Watermark) {
			first.Until, first.Open = first.Until.Add(-20*time.Second), false
			r.statesInterrupted(scopeB, kube.Stale)
			r.missing(first.Until)
			ended := r.newestWatermark(0)
			first.Retraction = record.Retraction{Since: first.Until, Until: ended.Retraction.Until}
			assert.Equal(r.t, first, ended)
			assert.WithinDuration(r.t, time.Now(), ended.Retraction.Until, time.Second)
			assert.Equal(r.t, first, r.newestWatermark(time.Minute))
			r.statesListed(scopeB, nil)
			beginsAgain(r)
		},
		"a refused snapshot": func(r *rig, _ record.Watermark) {
			r.refusing.Store(true)
			r.stateChanged(scopeA, r.object(scopeA, "gpu-1", "rail1", 1))
			r.take(time.Minute)
			r.refusing.Store(false)
			beginsAgain(r)
		},
		"a refused watermark, which is retried at leisure": func(r *rig, _ record.Watermark) {
			r.refusing.Store(true)
			r.take(time.Minute)
			r.refusing.Store(false)
			assert.Less(r.t, r.refusals.Load(), int64(50))
			beginsAgain(r)
		},
		"a stop": func(r *rig, first record.Watermark) {
			first.Until, first.Open = time.Now().UTC(), false
			r.source.prepareStop()
			r.source.stop(r.t.Context())
			assert.Equal(r.t, first, r.newestWatermark(0))
		},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				r.listAll()
				first := r.newestWatermark(time.Second + time.Millisecond)
				require.True(r.t, first.Open)
				play(r, first)
			})
		})
	}
}

func TestThePortsOfASnapshotHaveTheirRoles(t *testing.T) {
	withRig(t, func(r *rig) {
		rolesWith := func(rdmaDevice string) (roles []string) {
			object := mustRead(r.t, fmt.Sprintf(`{"interfaces":[{"name":"eno1","mac":"02:00:00:00:00:01"},
				{"name":"rail0","mac":"02:00:00:00:00:02","rdmaDevice":%q},{"name":"rail1","mac":"02:00:00:00:00:03"}]}`, rdmaDevice))
			object.node, object.kind, object.namespace = "gpu-1", scopeA.kind, scopeA.namespace
			r.stateChanged(scopeA, object)
			sent := r.take(time.Minute)
			require.Len(r.t, sent, 1)
			for _, port := range sent[0].Node.Ports {
				roles = append(roles, fmt.Sprint(port.Name, " ", port.Role))
			}
			return roles
		}
		r.listAll()
		assert.Equal(r.t, []string{"eno1 fabric", "rail0 fabric", "rail1 fabric"}, rolesWith(""), "nothing tells them apart yet")
		assert.Equal(r.t, []string{"eno1 management", "rail0 fabric", "rail1 management"}, rolesWith("mlx5_0"), "the RDMA driver has loaded")
		r.nodeSeen(annotated("rail1=leaf-8:Et1"))
		assert.Equal(r.t, []string{"eno1 management", "rail0 fabric", "rail1 fabric"}, rolesWith("mlx5_0"), "an annotated port needs no RDMA device")
	})
}

func TestVFsThatAreNotReportedAreStillTiedToTheirPort(t *testing.T) {
	known := mustRead(t, `{"interfaces":[{"name":"rail0","mac":"02:00:00:00:00:02","Vfs":[{"name":"vf0","mac":"02:00:00:00:00:05","pciAddress":"0000:3b:00.2"}]}]}`).inventory
	assert.Equal(t, []string{"0000:3b:00.2"}, known.ports(plannedRows{}, interfacesPF)[0].UnlistedVFs)
	assert.Empty(t, known.ports(plannedRows{}, interfacesVF)[0].UnlistedVFs)
}
