//go:build nodes

package nodes_test

import (
	"errors"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi/client"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

// This file has the scenarios that would disturb the others.

func pulledCable(s scene) {
	node := s.Nodes[0]
	hurt, spared := s.start("hurt", node), s.start("spared", s.Nodes[1])
	hurt.runs()
	pulled := time.Now()
	require.NoError(s.t, node.SetSwitchPort(s.t.Context(), 0, "down"))
	var answer string
	s.waitFor(func() (err error) {
		if answer, err = s.try(fabricctl + "diagnose hurt"); err != nil || !strings.Contains(answer, "1. gpu-1/rail0 on leaf-1:Ethernet10\n   The link went down") {
			return errors.Join(err, errors.New(answer))
		}
		return nil
	})
	s.t.Logf("After %s:\n%s", time.Since(pulled).Round(time.Second), answer)
	assert.Less(s.t, time.Since(pulled), 90*time.Second)
	assert.NotContains(s.t, s.run(fabricctl+"diagnose spared"), "suspect among")

	require.NoError(s.t, node.SetSwitchPort(s.t.Context(), 0, "up"))
	hurt.endsBy("exit 1", labtest.Failed, 0)
	spared.endsBy("exit 0", labtest.Completed, 0)
}

func helmUpgrade(s scene) {
	const upgrade = "helm upgrade " + release + " deploy/helm/otelcol-cloudvision -n " + release + " --reset-then-reuse-values --set "
	collector := func(field string) string {
		return s.run("kubectl -n " + release + " get pod " + release + "-0 --output=jsonpath={" + field + "}")
	}
	stays, ends := s.start("stays", s.Nodes[0]), s.start("ends", s.Nodes[1])
	before := collector(".metadata.uid")

	said, err := s.try(upgrade + "config.processors.lifecycle.stabilty_delay=5s")
	require.Error(s.t, err, said)
	assert.Regexp(s.t, `(?s)lifecycle.*invalid keys: stabilty_delay`, said)
	assert.Equal(s.t, before, collector(".metadata.uid"))

	staysMAC, endsMAC := stays.runs(), ends.runs()
	s.expectAllChecksToPass()
	s.run(upgrade + "config.processors.lifecycle.stability_delay=5s,page.enabled=true")
	ends.order("exit 0")
	begins := s.start("begins", s.Nodes[1])
	s.connect()
	assert.NotEqual(s.t, before, collector(".metadata.uid"))

	ends.expectCalls(labtest.Running(endsMAC), labtest.Completed(endsMAC))
	beginsMAC := begins.runs()
	stays.order("exit 0")
	begins.order("exit 0")
	stays.expectCalls(labtest.Running(staysMAC), labtest.Completed(staysMAC))
	begins.expectCalls(labtest.Running(beginsMAC), labtest.Completed(beginsMAC))
	for _, w := range []*workload{ends, stays, begins} {
		w.expectHeld(w.pod(), 0)
	}

	page := client.Client{Server: collector(".status.podIP") + ":8901"}
	front, err := lab.Get(s.t.Context(), "http://"+page.Server)
	require.NoError(s.t, err)
	assert.Contains(s.t, string(front), "Checks")
	_, err = page.Resend(s.t.Context())
	assert.True(s.t, fabricapi.HasCode(err, fabricapi.ReadOnly), err)
	s.expectAllChecksToPass()
}

// stoppedKubelet deletes a pod whose container then runs on, until the kubelet is back.
func stoppedKubelet(s scene) {
	node := s.Nodes[1]
	w := s.start("stranded", node, func(pod *corev1.PodTemplateSpec) { pod.Spec.TerminationGracePeriodSeconds = new(int64(2)) })
	mac := w.runs()
	assert.Contains(s.t, s.run(fabricctl+"resend"), "Sending 1 job", "`kubectl exec` has full access")
	w.expectCalls(labtest.Running(mac), labtest.Running(mac))

	require.NoError(s.t, node.StopKubelet(s.t.Context()))
	s.run("kubectl delete job stranded")
	w.expectCalls(labtest.Running(mac), labtest.Running(mac), labtest.Cancelled(mac))
	s.explains("default/stranded", "has 1 pod terminating, and has been deleted",
		"^waiting pod_terminating: .* on gpu-2.*overdue by .*kubelet", "^held_back node_not_ready: .*not Ready: gpu-2.*"+w.pod().Name)
	s.explains(node.Name, "^held_back node_not_ready")
	assert.Regexp(s.t, `(?m)^warning +node_state +nodes .*: gpu-2$`, s.run(fabricctl+"check"))
	assert.WithinDuration(s.t, time.Now(), w.moment(w.pod(), "last"), tolerance, "the container runs on")
	assert.True(s.t, w.holding(mac, 0, open).Approximate, "it may still hold its NIC")

	require.NoError(s.t, node.StartKubelet(s.t.Context()))
	w.expectHeld(w.pod(), 0)
	s.expectAllChecksToPass()
}
