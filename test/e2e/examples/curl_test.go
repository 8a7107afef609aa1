//go:build curl

package examples_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/test/docscript"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func TestCurlPostsAnAllocationAsDocumented(t *testing.T) {
	s, checkout := startTenants(t), suite.Checkout(t)
	curl := func(token, file string) (string, error) {
		shell := docscript.Shell{
			Dir: checkout.Path("examples/tenants"),
			Env: []string{"PATH=" + os.Getenv("PATH"), "COLLECTOR=" + s.address, "CA_FILE=" + s.caFile, "SCHEDULER_TOKEN=" + token, "RECORD=" + file},
		}
		return shell.Try(t, checkout.Path("docs/examples.md"), "Post an allocation")
	}

	output, err := curl("wrong", "allocate.json")
	require.Error(t, err)
	assert.Contains(t, output, "401")

	output, err = curl(schedulerToken, writeFile(t, strings.ReplaceAll(string(tenantRecord(t, "allocate.json")), "fabric.job.name", "name")))
	require.Error(t, err)
	assert.Contains(t, output, "error: 400")
	assert.Contains(t, output, "attribute fabric.job.name is missing")

	output, err = curl(schedulerToken, "allocate.json")
	require.NoError(t, err, output)
	s.WaitForJob(tenantID, labtest.Running().OnNodes("gpu-1", "gpu-2"))
}
