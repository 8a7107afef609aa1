//go:build nodes

// Package nodes_test installs the chart on real nodes, and judges CloudVision's calls and the history by the containers' own times.
package nodes_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi/client"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/docscript"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/realnodes"
)

func TestMain(m *testing.M) { realnodes.Main(m) }

const (
	// release is the name of the release, its namespace and its StatefulSet.
	release  = "otelcol-cloudvision"
	registry = "lab.test"
)

// site is the cluster, with the chart installed.
type site struct {
	*realnodes.Cluster
	checkout    lab.Checkout
	cloudVision *cvsim.Server
	shell       docscript.Shell
	image       string
	api         client.Client
	// records is a folder that every container has, and in which it records its own times.
	records string
	// starting lets one pod start at a time. Many at once on two cores would be slower than any real node.
	starting sync.Mutex
}

func TestOnRealNodes(t *testing.T) {
	s := install(t)
	t.Run("side by side", func(t *testing.T) {
		for name, scenario := range scenarios() {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				scenario(scene{s, t})
			})
		}
	})
	t.Run("a pulled cable", func(t *testing.T) { pulledCable(scene{s, t}) })
	t.Run("a helm upgrade", func(t *testing.T) { helmUpgrade(scene{s, t}) })
	t.Run("a stopped kubelet", func(t *testing.T) { stoppedKubelet(scene{s, t}) })
	assert.Empty(t, s.cloudVision.Violations())
}

// install follows the README. Only `docker build` is left out, as the nodes already have the image.
func install(t *testing.T) *site {
	checkout, err := lab.FindCheckout()
	require.NoError(t, err)
	token, dir := rand.Text(), t.TempDir()
	s := &site{checkout: checkout, cloudVision: cvsim.New(cvsim.Options{Token: token}), records: t.TempDir()}
	// The hub has no address but its own.
	listener, err := s.cloudVision.Listen(":8443", filepath.Join(dir, "ca.crt"), realnodes.HubAddress)
	require.NoError(t, errors.Join(err, os.WriteFile(filepath.Join(dir, "token"), []byte(token+"\n"), 0o600)))

	version, err := exec.CommandContext(t.Context(), "make", "--silent", "-C", string(checkout), "version").Output()
	require.NoError(t, err)
	s.image = registry + "/" + release + ":" + strings.TrimSpace(string(version))
	image, err := realnodes.ProductImage(checkout, s.image, listener.CAFile)
	require.NoError(t, err)
	s.Cluster, err = realnodes.Start(t.Context(), image)
	require.NoError(t, err)
	s.shell = docscript.Shell{Dir: string(checkout), Env: append(os.Environ(), "KUBECONFIG="+s.Kubeconfig, "DOCKER=true", "REGISTRY="+registry,
		"CV_ENDPOINT="+realnodes.HubAddress+":8443", "CV_LOCATION="+lab.Location, "CV_TOKEN_FILE="+filepath.Join(dir, "token"))}
	top := scene{s, t}
	t.Cleanup(top.logIfFailed)

	top.define("rail", `"type": "macvlan", "master": "rail0"`)
	top.define("whole", `"type": "host-device", "device": "rail1"`)
	assert.NotContains(t, s.shell.Run(t, checkout.Path("README.md"), "Deploy"), "Warning")
	top.connect()
	for _, node := range s.Nodes {
		top.waitFor(func() error {
			held, _ := s.cloudVision.Node(node.Name)
			return equal([]cvsim.Interface{{Name: "rail0", MAC: node.Rail(0).MAC}, {Name: "rail1", MAC: node.Rail(1).MAC}}, held.Interfaces)
		})
	}
	top.expectAllChecksToPass()
	return s
}

// scene is the site, for one test.
type scene struct {
	*site
	t *testing.T
}

func (s scene) waitFor(check func() error) {
	s.t.Helper()
	require.NoError(s.t, lab.WaitFor(s.t.Context(), func(context.Context) error { return check() }))
}

// try runs a command line, which needs no quotes.
func (s scene) try(line string) (string, error) {
	words := strings.Fields(line)
	cmd := exec.Command(words[0], words[1:]...) //nolint:noctx // The logs are read once the test's context has ended.
	cmd.Dir, cmd.Env = s.shell.Dir, s.shell.Env
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (s scene) run(line string) string {
	s.t.Helper()
	output, err := s.try(line)
	require.NoError(s.t, err, "%s:\n%s", line, output)
	return output
}

func (s scene) apply(manifest string) {
	s.t.Helper()
	_, err := s.Apply(s.t.Context(), "default", manifest)
	require.NoError(s.t, err)
}

func (s scene) define(network, config string) {
	s.t.Helper()
	s.apply(fmt.Sprintf(`{apiVersion: k8s.cni.cncf.io/v1, kind: NetworkAttachmentDefinition, metadata: {name: %s},
		spec: {config: '{"cniVersion": "0.4.0", "name": "%[1]s", "ipam": {}, %s}'}}`, network, config))
}

// connect waits for the collector's rollout, and forwards its port until the hub ends.
func (s scene) connect() {
	s.t.Helper()
	s.run("kubectl -n " + release + " rollout status --timeout=2m statefulset/" + release)
	port, err := lab.ReservePort(s.t.Context())
	require.NoError(s.t, err)
	_, err = lab.StartProcess(os.DevNull, s.shell.Env, "kubectl", "-n", release, "port-forward", "statefulset/"+release, fmt.Sprint(port.Number, ":8900"))
	require.NoError(s.t, err)
	s.api = client.Client{Server: port.Address()}
	s.waitFor(func() error {
		jobs, err := s.api.Jobs(s.t.Context(), fabricapi.Query{})
		if err == nil && !jobs.Known {
			return errors.New("the present is not known")
		}
		return err
	})
}

const fabricctl = "kubectl -n " + release + " exec statefulset/" + release + " -- fabricctl "

func (s scene) expectAllChecksToPass() {
	s.t.Helper()
	s.waitFor(func() error {
		report, err := s.try(fabricctl + "check")
		if err != nil || regexp.MustCompile(`(?m)^(warning|not verified)`).MatchString(report) {
			return errors.Join(err, errors.New(report))
		}
		return nil
	})
}

// explains waits until the steps about a name, a line each, match all of the patterns.
func (s scene) explains(name string, patterns ...string) {
	s.t.Helper()
	var text string
	s.waitFor(func() error {
		answer, err := s.api.Explain(s.t.Context(), name)
		if err != nil {
			return err
		}
		text = ""
		for _, step := range answer.Subjects[0].Steps {
			text += fmt.Sprintf("%s %s: %s | %s\n", step.State, step.Reason, step.Detail, step.Fix)
		}
		for _, pattern := range patterns {
			if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
				return fmt.Errorf("no match for %s in:\n%s", pattern, text)
			}
		}
		return nil
	})
	s.t.Logf("explain %s\n%s", name, text)
}

func (s scene) logIfFailed() {
	if !s.t.Failed() {
		return
	}
	for _, line := range []string{
		"kubectl get pods --all-namespaces --output=wide", "kubectl get events --all-namespaces --field-selector=type=Warning",
		"kubectl -n " + release + " logs --tail=40 --selector=app.kubernetes.io/instance=" + release,
	} {
		output, _ := s.try(line)
		s.t.Logf("%s\n%s", line, output)
	}
	for _, call := range s.cloudVision.Calls() {
		s.t.Log(call.Time.Format("15:04:05.0"), call)
	}
}
