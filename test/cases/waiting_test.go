package cases

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// noteBlocked restarts the collector, and gives the reason and the message of each such event from then on.
func (s *scene) noteBlocked() <-chan string {
	blocked := make(chan string, 10)
	s.Forward = func(_ context.Context, logs plog.Logs) error {
		for _, resource := range logs.ResourceLogs().All() {
			for _, log := range resource.ScopeLogs().At(0).LogRecords().All() {
				if attributes := log.Attributes().AsRaw(); log.EventName() == string(record.JobBlocked) {
					blocked <- fmt.Sprint(attributes["fabric.job.reason"], ": ", attributes["fabric.pod.message"])
				}
			}
		}
		return nil
	}
	s.restart("")
	return blocked
}

func TestAMissingNetworkBlocksAJob(t *testing.T) {
	missing := []string{"network_not_found: there is no NetworkAttachmentDefinition ml/rail"}
	define := func(s *scene) { s.defineRail(`{"type":"sriov"}`) }
	for name, c := range map[string]struct {
		networks, node string
		before, after  func(*scene)
		want           []string
	}{
		"by its name":                {networks: "rail@net1", node: "gpu-1", want: missing},
		"in JSON":                    {networks: `[{"name": "rail", "namespace": "ml"}]`, node: "gpu-1", want: missing},
		"of the same name elsewhere": {networks: "rail, infra/rail", node: "gpu-1", before: define, want: []string{"network_not_found: there is no NetworkAttachmentDefinition infra/rail"}},
		"that is deleted": {networks: "rail", node: "gpu-1", before: define, want: missing,
			after: func(s *scene) { s.remove(s.describe(definition, "rail", nil, "")) }},
		"not if it exists":            {networks: "rail", node: "gpu-1", before: define},
		"not if it comes in time":     {networks: "rail", node: "gpu-1", after: define},
		"not while the pod is queued": {networks: "rail"},
		"not without the permission": {networks: "rail", node: "gpu-1", before: func(s *scene) {
			s.APIServer.SetForbidden(gvk(definition), true)
			s.restart("")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, "", []string{definition}, func(s *scene) {
				blocked := s.noteBlocked()
				if c.before != nil {
					c.before(s)
				}
				s.pending("a", s.object(job, "train", nil, ""), "metadata: {annotations: {k8s.v1.cni.cncf.io/networks: '"+c.networks+"'}}, spec: {nodeName: '"+c.node+"'}")
				if time.Sleep(2 * time.Second); c.after != nil {
					c.after(s)
				}
				s.after(time.Hour)
				var got []string
				for len(blocked) > 0 {
					got = append(got, <-blocked)
				}
				assert.Equal(t, c.want, got)
			})
		})
	}
}
