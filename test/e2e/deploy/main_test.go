// Package deploy_test installs deploy/ with kubectl and Helm, as the documentation says, and runs the programs as its manifests describe them.
package deploy_test

import (
	"sync"
	"testing"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

var (
	suite labtest.Suite
	// starting lets one cluster start at a time. On a busy machine, many at once outlast the lab's patience.
	starting sync.Mutex
)

func TestMain(m *testing.M) { suite.Main(m) }

const (
	// Each is the name of a namespace, and of the account and the workload in it.
	collectorName = "otelcol-cloudvision"
	agentName     = "interface-discovery"

	macA = "02:00:00:00:00:0a"
	macB = "02:00:00:00:00:0b"
	macC = "02:00:00:00:00:0c"
	macD = "02:00:00:00:00:0d"
)

func freshCluster(t *testing.T) *labtest.Env {
	t.Helper()
	starting.Lock()
	defer starting.Unlock()
	return suite.PrepareAlone(t, lab.ClusterOptions{})
}

func sharedCluster(t *testing.T) *labtest.Env {
	t.Helper()
	starting.Lock()
	defer starting.Unlock()
	return suite.Prepare(t)
}
