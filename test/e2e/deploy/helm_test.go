//go:build helm || publishedcrds

package deploy_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	values  []string
	hookLog string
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
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	require.NoError(r.t, cmd.Start())
	for ended := goWait(cmd); ; {
		select {
		case err := <-ended:
			return output.String(), err
		case <-time.After(200 * time.Millisecond):
			r.runHook()
		}
	}
}

func goWait(cmd *exec.Cmd) <-chan error {
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	return ended
}

// runHook plays the kubelet for the pod that checks the configuration, if Helm waits for one.
func (r *release) runHook() {
	r.t.Helper()
	ctx := r.t.Context()
	pod, err := r.Cluster.Client.CoreV1().Pods(r.home).Get(ctx, collectorName+"-validate", metav1.GetOptions{})
	if err != nil || pod.Status.Phase != corev1.PodPending {
		return
	}
	c := r.containerOf(pod)
	cmd := exec.CommandContext(ctx, suite.Checkout(r.t).Path(lab.CollectorBinary), c.args...)
	cmd.Env = c.env
	said, err := cmd.CombinedOutput()
	r.hookLog = string(said)
	require.NoError(r.t, r.Cluster.Kubelet().Update(ctx, pod, func(pod *corev1.Pod) {
		if pod.Status.Phase = corev1.PodSucceeded; err != nil {
			pod.Status.Phase = corev1.PodFailed
		}
	}))
}

func (r *release) helm(args ...string) string {
	r.t.Helper()
	output, err := r.tryHelm(args...)
	require.NoError(r.t, err, output+r.hookLog)
	require.NotRegexp(r.t, `(?m)^(Warning|[IW]\d{4} .*Warning|level=WARN)`, output)
	return output
}

// apply takes install, upgrade or template.
func (r *release) apply(verb string) string {
	r.t.Helper()
	return r.helm(slices.Concat([]string{verb, collectorName, chart}, r.values)...)
}
