//go:build postgres || helm

package deploy_test

import (
	"errors"
	"fmt"
	"strings"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

func (s *site) deploymentPod() corev1.PodSpec {
	var deployment appsv1.Deployment
	s.get(&deployment, "deployment", s.home, collectorName)
	assert.EqualValues(s.t, 2, *deployment.Spec.Replicas)
	return deployment.Spec.Template.Spec
}

func (s *site) waitForAnswer(want string, question ...string) {
	s.t.Helper()
	s.WaitFor(func() error {
		answer, err := s.Collector.Fabricctl(s.t.Context(), question...)
		if !strings.Contains(answer, want) {
			return errors.Join(err, fmt.Errorf("no %q in:\n%s", want, answer))
		}
		return nil
	})
}
