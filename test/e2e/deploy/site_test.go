package deploy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/test/docscript"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/tool"
)

const (
	deployPage    = "docs/deploy.md"
	migrationPage = "docs/migration.md"

	pushedImage = "ours/otelcol-cloudvision"
)

// site is a platform engineer's shell: a copy of deploy/, and a kubectl that knows only the test's cluster.
type site struct {
	*labtest.Env
	t     *testing.T
	shell docscript.Shell
	// home is the collector's namespace.
	home      string
	addresses map[int]string
}

func newSite(t *testing.T, env *labtest.Env, variables ...string) *site {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(dir, "deploy"), os.DirFS(suite.Checkout(t).Path("deploy"))))
	tokenFile := filepath.Join(dir, "token")
	require.NoError(t, os.WriteFile(tokenFile, []byte(env.CloudVision.Token+"\n"), 0o600))
	return &site{Env: env, t: t, home: collectorName, addresses: map[int]string{}, shell: docscript.Shell{Dir: dir, Env: append([]string{
		"PATH=" + filepath.Dir(findKubectl(t)) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + dir,
		"KUBECONFIG=" + env.Cluster.Kubeconfig,
		"IMAGE=" + pushedImage,
		"CV_ENDPOINT=" + strings.TrimPrefix(env.CloudVision.URL, "https://"),
		"CV_LOCATION=" + lab.Location,
		"CV_TOKEN_FILE=" + tokenFile,
		"CV_CA_FILE=" + env.CloudVision.CAFile,
	}, variables...)}}
}

func findKubectl(t *testing.T) string {
	t.Helper()
	path, err := tool.Find(t.Context(), tool.Kubectl)
	require.NoError(t, err)
	return path
}

// follow runs the commands of a page's sections. kubectl asks for strict validation unless told otherwise.
func (s *site) follow(page string, headings ...string) {
	s.t.Helper()
	for _, heading := range headings {
		require.NotContains(s.t, s.shell.Run(s.t, suite.Checkout(s.t).Path(page), heading), "Warning")
	}
}

func (s *site) kubectl(args ...string) string {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), findKubectl(s.t), args...)
	cmd.Dir, cmd.Env = s.shell.Dir, s.shell.Env
	output, err := cmd.CombinedOutput()
	require.NoError(s.t, err, "%s", output)
	return string(output)
}

func (s *site) waitForCRD() {
	s.t.Helper()
	s.WaitFor(func() error {
		_, err := s.Cluster.Resource(lab.NodeInterfaceState.GroupVersionKind(), "")
		return err
	})
}
