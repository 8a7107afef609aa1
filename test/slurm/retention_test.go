package slurm

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/test/pipeline"
)

func TestAnIDThatComesBackAfterTheRetentionIsANewRun(t *testing.T) {
	inScene(t, func(t *testing.T, s scene) {
		var err error
		s.Config, err = pipeline.ParseConfig("{receivers::slurm_job: {}, processors::lifecycle::retention: 10m, exporters::cloudvision::retention: 10m}")
		require.NoError(t, err)
		s.start()
		s.then(func() { s.run(7, "old", "gpu0").finish("FAILED") })
		s.then(func() { s.purge(s.jobs[0]) })
		time.Sleep(30 * time.Minute)
		s.then(func() {
			s.run(6, "first use", "gpu0")
			s.run(7, "new", "gpu1")
		})
		assert.Equal(t, map[string]string{"6@lab": "RUNNING", "7@lab": "FAILED FAILED", "7@lab-2": "RUNNING"}, s.states())
		assert.Equal(t, []string{"7@lab-2"}, s.who("gpu1", time.Now().Add(-10*time.Second)).certain)
	})
}
