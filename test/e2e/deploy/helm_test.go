//go:build helm || publishedcrds

package deploy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/tool"
)

const chart = "deploy/helm/otelcol-cloudvision"

func findHelm(t *testing.T) string {
	t.Helper()
	path, err := tool.Find(t.Context(), tool.Helm)
	require.NoError(t, err)
	return path
}

// release is the chart under its usual name, in a namespace of the test's own.
type release struct {
	*site
	// values are files, of which the later win.
	values []string
}

// newRelease has the four values that are enough, and the Secret that they name.
func newRelease(t *testing.T, env *labtest.Env) *release {
	t.Helper()
	r := &release{site: newSite(t, env)}
	r.home = env.AddNamespace()
	r.kubectl("--namespace", r.home, "create", "secret", "generic", "cloudvision", "--from-literal=token="+env.CloudVision.Token)
	r.set(`{image: {repository: ` + pushedImage + `}, cloudvision: {endpoint: "` + env.CloudVision.URL + `", location: ` + lab.Location + `, existingSecret: cloudvision}}`)
	return r
}

func (r *release) set(values string) {
	r.t.Helper()
	file := filepath.Join(r.t.TempDir(), "values.yaml")
	require.NoError(r.t, os.WriteFile(file, []byte(values), 0o600))
	r.values = append(r.values, "--values="+file)
}

func (r *release) tryHelm(args ...string) (string, error) {
	cmd := exec.CommandContext(r.t.Context(), findHelm(r.t), append(args, "--namespace", r.home)...)
	cmd.Dir, cmd.Env = r.shell.Dir, r.shell.Env
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (r *release) helm(args ...string) string {
	r.t.Helper()
	output, err := r.tryHelm(args...)
	require.NoError(r.t, err, output)
	require.NotRegexp(r.t, `(?m)^(Warning|[IW]\d{4} .*Warning|level=WARN)`, output)
	return output
}

// apply takes install, upgrade or template.
func (r *release) apply(verb string) string {
	r.t.Helper()
	return r.helm(slices.Concat([]string{verb, collectorName, chart}, r.values)...)
}
