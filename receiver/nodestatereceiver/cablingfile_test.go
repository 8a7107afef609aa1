package nodestatereceiver

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/cabling"
)

func TestTheCablingFileIsFollowed(t *testing.T) {
	withRig(t, func(r *rig) {
		r.config.CablingFile = filepath.Join(t.TempDir(), "cabling.csv.gz")
		write := func(text string) {
			var packed bytes.Buffer
			writer := gzip.NewWriter(&packed)
			_, err := writer.Write([]byte(text))
			require.NoError(t, errors.Join(err, writer.Close(), os.WriteFile(r.config.CablingFile+".new", packed.Bytes(), 0o600), os.Rename(r.config.CablingFile+".new", r.config.CablingFile)))
		}
		rejected := func() (rows []string) {
			all, _ := r.PlanErrors(t.Context())
			for _, e := range all {
				rows = append(rows, strings.TrimPrefix(e.String(), r.config.CablingFile))
			}
			return rows
		}
		const header = "node,nic,switch,port\n"
		write(header + "gpu-1,rail0,leaf-7,Et1\ngpu-9,rail0,leaf-7,Et9\n")
		r.cablingFile(zap.NewNop()).start(r.t.Context(), new(sync.WaitGroup))
		assert.Empty(t, rejected(), "no node is unknown before the nodes are listed")
		r.listAll()
		assert.Equal(t, []string{" line 3 (gpu-9/rail0: no node of that name has an inventory)"}, rejected())

		write(header + "gpu-1,rail0,leaf-8,Et1\n")
		assert.Equal(t, []string{"rail0=leaf-8:Et1"}, r.snapshots())
		write(header + "\n\ngpu-1,rail0,leaf-8,Et1\n")
		assert.Empty(t, r.snapshots())
		assert.Contains(t, r.checks(), "cabling_plan ok")

		write("")
		assert.Empty(t, r.snapshots(), "the last plan stands")
		assert.Contains(t, r.checks(), "cabling_plan failed")
		_, err := r.PlanErrors(t.Context())
		assert.ErrorContains(t, err, "no header")

		r.nodeSeen(annotated("rail0=leaf-9:Et1, rail7=leaf-9:Et2, rail8"))
		assert.Equal(t, []string{"rail0=leaf-9:Et1 rail7=leaf-9:Et2"}, r.snapshots(), "the annotation wins")
		assert.Len(t, rejected(), 2)
	})
}

func TestARowThatFitsTwoNodesIsSentForNeither(t *testing.T) {
	withRig(t, func(r *rig) {
		plan, err := cabling.ReadPlan(strings.NewReader("node,nic,switch,port\ngpu1,rail0,leaf-7,Et1\n"))
		require.NoError(t, err)
		r.setFilePlan(plan, nil)
		r.listAll()
		sent := func() map[string]string {
			switches := map[string]string{}
			for _, observation := range r.take(time.Minute) {
				for _, port := range observation.Node.Ports {
					switches[observation.Node.Name] = port.PlannedSwitch
				}
			}
			return switches
		}
		r.stateChanged(scopeA, r.object(scopeA, "gpu1.a", "rail0", 1))
		assert.Equal(t, map[string]string{"gpu1.a": "leaf-7"}, sent())

		r.stateChanged(scopeA, r.object(scopeA, "gpu1.b", "rail0", 1))
		assert.Equal(t, map[string]string{"gpu1.a": "", "gpu1.b": ""}, sent())

		r.stateChanged(scopeA, r.object(scopeA, "gpu1.b", "", 1))
		assert.Empty(t, sent(), "a node whose status is empty is still a node")
		rejected, err := r.PlanErrors(t.Context())
		require.NoError(t, err)
		require.Len(t, rejected, 1)
		assert.Contains(t, rejected[0].String(), "fits 2 nodes")

		r.stateDeleted(r.object(scopeA, "gpu1.b", "", 1))
		assert.Equal(t, map[string]string{"gpu1.a": "leaf-7"}, sent())
	})
}
