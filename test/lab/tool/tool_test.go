package tool

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// bareMachine gives the test an empty cache and a PATH of one empty folder, which it returns.
func bareMachine(t *testing.T) string {
	t.Helper()
	path := t.TempDir()
	t.Setenv("PATH", path)
	t.Setenv("KUBEBUILDER_ASSETS", "")
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	return path
}

func script(t *testing.T, dir, name, body string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\nPATH=/usr/bin:/bin\n"+body+"\n"), 0o755))
	return path
}

// installEtcd plays micromamba, whose fifth argument is the prefix. Like it, it refuses a folder that exists.
const installEtcd = `mkdir "$5" && mkdir "$5/bin" && touch "$5/bin/etcd" && chmod +x "$5/bin/etcd"`

func TestAssetsComeBeforePathProgramByProgram(t *testing.T) {
	path, assets := bareMachine(t), t.TempDir()
	t.Setenv("KUBEBUILDER_ASSETS", assets)
	script(t, path, Etcd, "")
	for name, want := range map[string]string{
		Etcd:              script(t, assets, Etcd, ""),
		ControllerManager: script(t, path, ControllerManager, ""),
	} {
		got, err := Find(t.Context(), name)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestManyCallersShareOneInstallation(t *testing.T) {
	path := bareMachine(t)
	micromamba := script(t, path, "micromamba", `echo call >>"$0.calls"; sleep 0.1; `+installEtcd)
	var callers errgroup.Group
	for range 4 {
		callers.Go(func() error {
			_, err := Find(t.Context(), Etcd)
			return err
		})
	}
	require.NoError(t, callers.Wait())
	calls, err := os.ReadFile(micromamba + ".calls")
	require.NoError(t, err)
	assert.Equal(t, "call\n", string(calls))

	require.NoError(t, os.Remove(micromamba))
	_, err = Find(t.Context(), Etcd)
	assert.NoError(t, err, "what is installed needs no installer")
}

func TestInterruptedInstallationIsDoneAgain(t *testing.T) {
	path := bareMachine(t)
	script(t, path, "micromamba", installEtcd+"; echo the disk is full >&2; exit 1")
	for range 2 {
		_, err := Find(t.Context(), Etcd)
		require.ErrorContains(t, err, "the disk is full")
	}
	script(t, path, "micromamba", installEtcd)
	_, err := Find(t.Context(), Etcd)
	assert.NoError(t, err)
}

func TestSetupEnvtestStandsInForMicromamba(t *testing.T) {
	path, store := bareMachine(t), t.TempDir()
	script(t, store, APIServer, "echo from the store")
	script(t, path, "setup-envtest", "echo "+store)
	found, err := Find(t.Context(), APIServer)
	require.NoError(t, err)
	said, err := output(t.Context(), found)
	require.NoError(t, err)
	assert.Equal(t, "from the store", said)
}

func TestErrorsSayWhatToDo(t *testing.T) {
	bareMachine(t)
	_, err := Find(t.Context(), GolangciLint)
	assert.ErrorContains(t, err, "golangci-lint is neither in KUBEBUILDER_ASSETS nor on PATH; put it there, or put micromamba on PATH")
	_, err = Find(t.Context(), "kubeadm")
	assert.ErrorContains(t, err, `"kubeadm" is not a program that this project uses`)
}

func TestReleaseDownloadIsVerified(t *testing.T) {
	const program = "#!/bin/sh\n"
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(program)))
	for name, test := range map[string]struct {
		files   map[string]string
		wantErr string
	}{
		"intact":    {files: map[string]string{"/server": program, "/server.sha256": digest}},
		"truncated": {files: map[string]string{"/server": program[:4], "/server.sha256": digest}, wantErr: "does not match"},
		"no digest": {files: map[string]string{"/server": program}, wantErr: "server.sha256: 404"},
	} {
		t.Run(name, func(t *testing.T) {
			if runtime.GOOS != "linux" {
				test.wantErr = "only for Linux"
			}
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				content, found := test.files[r.URL.Path]
				if !found {
					w.WriteHeader(http.StatusNotFound)
				}
				fmt.Fprint(w, content)
			}))
			defer server.Close()

			path, err := install(t.Context(), t.TempDir(), "server", []source{kubernetesRelease(server.URL, "server")})
			if test.wantErr != "" {
				assert.ErrorContains(t, err, test.wantErr)
				return
			}
			require.NoError(t, err)
			content, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.Equal(t, program, string(content))
		})
	}
}
