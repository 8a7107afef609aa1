package examples_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func TestFanOutGivesEveryBackendTheSameEventsThroughAnOutage(t *testing.T) {
	t.Parallel()
	address, mac := reserveAddress(t), labtest.MAC(1)
	env := prepare(t, "fan-out.yaml", func(env *labtest.Env) []string {
		return []string{"CV_ENDPOINT=" + env.CloudVision.URL, "CV_TOKEN=" + env.CloudVision.Token, "CV_LOCATION=west", "OTLP_ENDPOINT=http://" + address}
	})
	env.StartCollector(quickRetries)

	job := env.CreateJob(lab.NewJob("train", 1))
	pod := env.NewPods(job, 1)[0]
	env.Run(pod, "gpu-1", mac)
	env.WaitForJob(labtest.ID(job), labtest.Running(mac))
	env.Succeed(pod)
	env.WaitForHistory(labtest.ID(job), labtest.Running(mac), labtest.Completed(mac))
	var inFile []lab.Event
	env.WaitFor(func() (err error) {
		inFile, err = lab.ReadEvents(filepath.Join(env.Collector.StorageDir(), "events.jsonl"))
		if err == nil && len(inFile) != 2 {
			return fmt.Errorf("the file has %d events", len(inFile))
		}
		return err
	})

	// Only now does the OTLP backend come up.
	backend := suite.Prepare(t)
	options := &backend.Collector.Options
	options.Config, options.Overrides, options.Env = "testdata/backend.yaml", nil, []string{"BACKEND_ADDRESS=" + address}
	backend.StartCollector()
	assert.ElementsMatch(t, inFile, backend.WaitForEvents(2))
}
