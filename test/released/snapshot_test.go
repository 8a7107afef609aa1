package released

import (
	"path/filepath"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

var suite labtest.Suite

func TestMain(m *testing.M) { suite.Main(m) }

const (
	snapshotFile = "snapshot.json"
	answersFile  = "answers.json"
	historyFile  = "job_history.db"
	dumpFile     = "dump.sql"
)

// snapshot is all but the state files of the moment at which a collector stopped.
type snapshot struct {
	Time    time.Time                    `json:"time"`
	Objects []*unstructured.Unstructured `json:"objects"`
	// Jobs and Nodes are what CloudVision held.
	Jobs  map[string]cvsim.Job  `json:"jobs"`
	Nodes map[string]cvsim.Node `json:"nodes"`
}

// answer is what a release said to who, about a time that it knew.
type answer struct {
	Name string    `json:"name"`
	At   time.Time `json:"at"`
	// Holdings are as lab.Holdings gives them.
	Holdings []string `json:"holdings"`
}

// stateFiles are named by file_storage, after the components.
func stateFiles() []string { return []string{"processor_lifecycle_", "exporter_cloudvision_"} }

func shippedConfig(release string) string {
	return filepath.Join("testdata", release, "config", "otelcol-config.yaml")
}
