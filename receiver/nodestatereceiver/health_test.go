package nodestatereceiver

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

const openFlap = `{time: "2000-01-01T00:00:00Z", episodes: [{port: rail0, kind: link_down, since: "1999-12-31T23:59:00Z", until: "2000-01-01T00:00:00Z", open: true}]}`

func healthOf(t *testing.T, status string) *healthObject {
	object := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, "{kind: NodePortHealth, metadata: {name: gpu-1, namespace: a}, status: %s}", status), object))
	return readHealth(object)
}

func TestTheSilenceAfterAReportThatIsGoneOrUnusableIsNoHealth(t *testing.T) {
	for status, want := range map[string]string{
		"":                               "their agents do not report: gpu-1",
		"null":                           "gpu-1 (it has no status)",
		`{time: "2000-01-01T01:00:00Z"}`: "check the node's clock",
		`{time: "2000-01-01T00:00:00Z", ports: [{name: rail0, periods: [{since: "2000-01-01T00:00:00Z"}]}]}`: "rail0 has times that are missing",
		`{time: "2000-01-01T00:00:00Z", episodes: many}`:                                                     "cannot be used: gpu-1",
	} {
		synctest.Test(t, func(t *testing.T) {
			c := newHealthCache(zap.NewNop())
			c.changed = func(queueKey) {}
			c.put(healthOf(t, openFlap))
			assert.False(t, c.snapshot("gpu-1").Report.Stopped)
			c.accepted("gpu-1")
			assert.Len(t, c.openEpisodes(), 1)

			if status == "" {
				c.remove("gpu-1", "a")
			} else {
				c.put(healthOf(t, status))
			}
			last := c.snapshot("gpu-1").Report
			assert.True(t, last.Stopped, status)
			assert.Empty(t, last.Episodes, status)
			assert.Empty(t, c.openEpisodes())
			assert.Contains(t, c.check([]string{"gpu-1"})[0].Detail, want)
		})
	}
}

func TestTheGaugeEndsWhenItsAgentFallsSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newHealthCache(zap.NewNop())
		c.put(healthOf(t, openFlap))
		time.Sleep(10 * time.Minute)
		assert.Len(t, c.openEpisodes(), 1)
		assert.Equal(t, "Reported by 1 node", c.check([]string{"gpu-1"})[0].Detail)
		time.Sleep(2 * time.Minute)
		assert.Empty(t, c.openEpisodes())
		assert.Equal(t, []string{"gpu-1"}, c.check([]string{"gpu-1"})[0].Names)
	})
}

func TestAClockThatIsBehindLeavesThePortsUnmeasured(t *testing.T) {
	const status = `{time: "2000-01-01T00:00:00Z", ports: [{name: rail0, periods: [{since: "1999-12-31T00:00:00Z", until: "2000-01-01T00:00:00Z"}]}],
		episodes: [{port: rail0, kind: link_down, since: "1999-12-31T23:59:00Z", until: "2000-01-01T00:00:00Z"}]}`
	for managers, want := range map[string]string{
		``: "",
		`{manager: interface-discovery, time: "2000-01-01T00:00:09Z"}, {manager: kubectl-label, time: "2000-01-01T00:05:00Z"}`: "",
		`{manager: interface-discovery, time: "2000-01-01T00:05:00Z"}`:                                                         "the node's clock was behind",
	} {
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(6 * time.Minute)
			object := &unstructured.Unstructured{}
			require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, "{kind: NodePortHealth, metadata: {name: gpu-1, managedFields: [%s]}, status: %s}", managers, status), object))
			c := newHealthCache(zap.NewNop())
			c.changed = func(queueKey) {}
			c.put(readHealth(object))
			report := c.snapshot("gpu-1").Report
			require.NoError(t, report.Validate())
			assert.Equal(t, want, report.Ports[0].Periods[0].Problem, managers)
			assert.Len(t, report.Episodes, 1)
			assert.Contains(t, c.check([]string{"gpu-1"})[0].Detail, want)
		})
	}
}
