package podgroups

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTheUsersGroupsComeFirstAndReplaceBuiltInOnes(t *testing.T) {
	catalogue, err := New([]Spec{
		{Kind: "Experiment", Annotation: "example.com/run", SizeLabel: "example.com/workers"},
		{Kind: "SkyPilotCluster", Label: "sky"},
		{Kind: "KAIPodGroup", Enabled: new(false)},
		{Kind: "Sweep", Label: "sweep", Enabled: new(false)},
	})
	require.NoError(t, err)
	groupOf := func(labels, annotations map[string]string) Member {
		return catalogue.GroupOf(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "uid", Labels: labels, Annotations: annotations}})
	}
	assert.Equal(t, Member{Kind: "Experiment", Name: "r1", Size: 4},
		groupOf(map[string]string{"example.com/workers": "4", "kueue.x-k8s.io/pod-group-name": "g"}, map[string]string{"example.com/run": "r1"}))
	assert.Equal(t, Member{Kind: "SkyPilotCluster", Name: "s"}, groupOf(map[string]string{"sky": "s"}, nil))
	assert.Zero(t, groupOf(map[string]string{"skypilot-cluster": "s", "sweep": "w"}, map[string]string{"pod-group-name": "g"}))
}

func TestABadSpecIsNamed(t *testing.T) {
	for want, spec := range map[string]Spec{
		"pod_groups[0]: kind must be one word":           {Label: "team"},
		`other than Pod, such as Experiment, not "Pod"`:  {Kind: "Pod", Label: "team"},
		"pod_groups[0]: label or annotation is required": {Kind: "Experiment", SizeLabel: "size"},
		`"team=a" is not the key`:                        {Kind: "Experiment", Label: "team=a"},
		`"KaiPodGroup" cannot be turned off`:             {Kind: "KaiPodGroup", Enabled: new(false)},
	} {
		_, err := New([]Spec{spec})
		assert.ErrorContains(t, err, want)
	}
}
