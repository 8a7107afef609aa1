package released

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

func TestConfigurationsStillValidate(t *testing.T) {
	paths, err := filepath.Glob("testdata/*/config/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	binary := suite.Checkout(t).Path(lab.CollectorBinary)
	for _, path := range paths {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			folder := t.TempDir()
			tokenFile := filepath.Join(folder, "token")
			require.NoError(t, os.WriteFile(tokenFile, []byte("token"), 0o600))
			validate := exec.CommandContext(t.Context(), binary, "validate", "--config="+path)
			validate.Env = []string{
				"CV_ENDPOINT=cloudvision.invalid", "CV_LOCATION=west", "CLUSTER_NAME=west", "STORAGE_DIR=" + folder, "TLS_DIR=" + folder,
				"OTLP_ENDPOINT=https://backend.invalid", "GATEWAY_ENDPOINT=https://gateway.invalid", "SCHEDULER_TOKENS_FILE=" + tokenFile,
				"CV_TOKEN_FILE=" + tokenFile,
			}
			output, err := validate.CombinedOutput()
			assert.NoError(t, err, "%s", output)
		})
	}
}
