package deploy_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap/confmaptest"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/fabricjobs/otelcol-cloudvision/test/fakesysfs"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// This file plays the workload controllers, the OpenTelemetry Operator and the kubelet.

func operatorKind() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: "opentelemetry.io", Version: "v1beta1", Kind: "OpenTelemetryCollector"}
}

// operatorSpec is the part of an OpenTelemetryCollector's spec that shapes its pod.
type operatorSpec struct {
	Image, ServiceAccount                       string
	NodeSelector                                map[string]string
	PodSecurityContext                          *corev1.PodSecurityContext
	SecurityContext                             *corev1.SecurityContext
	Env                                         []corev1.EnvVar
	Resources                                   corev1.ResourceRequirements
	StartupProbe, ReadinessProbe, LivenessProbe *corev1.Probe
	VolumeMounts                                []corev1.VolumeMount
	Volumes                                     []corev1.Volume
	VolumeClaimTemplates                        []corev1.PersistentVolumeClaim
	Config                                      json.RawMessage
}

// pod leaves out what the Operator adds by itself: the configuration, ports, and where probes go.
func (o *operatorSpec) pod() corev1.PodSpec {
	return withClaims(corev1.PodSpec{
		ServiceAccountName: o.ServiceAccount,
		NodeSelector:       o.NodeSelector,
		SecurityContext:    o.PodSecurityContext,
		Volumes:            o.Volumes,
		Containers: []corev1.Container{{
			Name: "collector", Image: o.Image, Env: o.Env, Resources: o.Resources,
			SecurityContext: o.SecurityContext, VolumeMounts: o.VolumeMounts,
		}},
	}, o.VolumeClaimTemplates)
}

func withClaims(pod corev1.PodSpec, claims []corev1.PersistentVolumeClaim) corev1.PodSpec {
	for i := range claims {
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: claims[i].Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claims[i].Name},
		}})
	}
	return pod
}

func (s *site) get(object any, kind, namespace, name string) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(s.kubectl("get", "--output=json", "--namespace", namespace, kind, name)), object))
}

func (s *site) statefulSetPod() corev1.PodSpec {
	var set appsv1.StatefulSet
	s.get(&set, "statefulset", s.home, collectorName)
	return withClaims(set.Spec.Template.Spec, set.Spec.VolumeClaimTemplates)
}

func (s *site) operatorPod(name string) corev1.PodSpec {
	var resource struct{ Spec operatorSpec }
	s.get(&resource, operatorKind().Kind, s.home, name)
	config := filepath.Join(s.t.TempDir(), "collector.yaml")
	require.NoError(s.t, os.WriteFile(config, resource.Spec.Config, 0o600))
	pod := resource.Spec.pod()
	pod.Containers[0].Args = []string{"--config=" + config}
	return pod
}

func (s *site) agentPod(node string) corev1.PodSpec {
	var set appsv1.DaemonSet
	s.get(&set, "daemonset", agentName, agentName)
	set.Spec.Template.Spec.NodeName = node
	return set.Spec.Template.Spec
}

// admit creates a pod, which thus passes the real Pod Security admission.
func (s *site) admit(namespace string, spec corev1.PodSpec) (*corev1.Pod, error) {
	return s.Cluster.Client.CoreV1().Pods(namespace).Create(s.t.Context(),
		&corev1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: "pod-"}, Spec: spec}, metav1.CreateOptions{})
}

// container is a pod's one container, with its volumes in folders of this machine.
type container struct {
	args, env  []string
	kubeconfig string
	// local turns the paths of mounts, in any text, into those of the folders.
	local *strings.Replacer
}

func (s *site) prepare(namespace string, spec corev1.PodSpec) container {
	s.t.Helper()
	pod, err := s.admit(namespace, spec)
	require.NoError(s.t, err)
	c := s.containerOf(pod)
	// The lab would make an account that the manifests forgot.
	_, err = s.Cluster.Client.CoreV1().ServiceAccounts(namespace).Get(s.t.Context(), spec.ServiceAccountName, metav1.GetOptions{})
	require.NoError(s.t, err)
	c.kubeconfig, err = s.Cluster.ServiceAccountKubeconfig(s.t.Context(), namespace, spec.ServiceAccountName, pod)
	require.NoError(s.t, err)
	return c
}

func (s *site) containerOf(pod *corev1.Pod) container {
	s.t.Helper()
	shipped := &pod.Spec.Containers[0]
	var paths []string
	for _, mount := range shipped.VolumeMounts {
		paths = append(paths, mount.MountPath, s.mount(pod, mount.Name))
	}
	c := container{local: strings.NewReplacer(paths...)}
	for _, arg := range shipped.Args {
		c.args = append(c.args, c.local.Replace(arg))
	}
	for _, variable := range shipped.Env {
		c.env = append(c.env, variable.Name+"="+c.local.Replace(s.valueOf(pod, variable)))
	}
	return c
}

// mount gives a volume's folder. That of a claim lasts as long as the test.
func (s *site) mount(pod *corev1.Pod, name string) string {
	s.t.Helper()
	dir := s.t.TempDir()
	for _, volume := range pod.Spec.Volumes {
		switch {
		case volume.Name != name, volume.EmptyDir != nil:
		case volume.PersistentVolumeClaim != nil:
			return s.Collector.StorageDir()
		case volume.Secret != nil:
			for file, content := range s.secret(pod.Namespace, volume.Secret.SecretName) {
				require.NoError(s.t, os.WriteFile(filepath.Join(dir, file), content, 0o600))
			}
		default:
			files, err := s.Cluster.Client.CoreV1().ConfigMaps(pod.Namespace).Get(s.t.Context(), volume.ConfigMap.Name, metav1.GetOptions{})
			require.NoError(s.t, err)
			for file, content := range files.Data {
				require.NoError(s.t, os.WriteFile(filepath.Join(dir, file), []byte(content), 0o600))
			}
			for file, content := range files.BinaryData {
				require.NoError(s.t, os.WriteFile(filepath.Join(dir, file), content, 0o600))
			}
		}
	}
	return dir
}

func (s *site) secret(namespace, name string) map[string][]byte {
	s.t.Helper()
	secret, err := s.Cluster.Client.CoreV1().Secrets(namespace).Get(s.t.Context(), name, metav1.GetOptions{})
	require.NoError(s.t, err)
	return secret.Data
}

func (s *site) valueOf(pod *corev1.Pod, variable corev1.EnvVar) string {
	switch from := variable.ValueFrom; {
	case from == nil:
		return strings.ReplaceAll(variable.Value, "$$", "$")
	case from.SecretKeyRef != nil:
		return string(s.secret(pod.Namespace, from.SecretKeyRef.Name)[from.SecretKeyRef.Key])
	default:
		return map[string]string{"spec.nodeName": pod.Spec.NodeName, "metadata.namespace": pod.Namespace}[from.FieldRef.FieldPath]
	}
}

// runCollector validates a pod's configuration, and starts the collector with only that pod's settings and account.
func (s *site) runCollector(spec corev1.PodSpec) {
	s.t.Helper()
	if s.Collector.Running() {
		s.StopCollector()
	}
	c := s.prepare(s.home, spec)
	file := strings.TrimPrefix(c.args[0], "--config=")
	require.NoError(s.t, os.WriteFile(file, []byte(c.local.Replace(readFile(s.t, file))), 0o600))
	validate(s.t, c.env, c.args...)

	options := lab.CollectorOptions{
		Config: file, Env: c.env, Kubeconfig: c.kubeconfig, CAFile: s.CloudVision.CAFile,
	}
	// The lab sets these, so the configuration's own go back on top.
	config, err := confmaptest.LoadConf(options.Config)
	require.NoError(s.t, err)
	for _, key := range []string{"receivers::k8s_job::namespaces", "receivers::node_state::namespaces", "exporters::cloudvision::tls"} {
		if config.IsSet(key) {
			override, err := yaml.Marshal(map[string]any{key: config.Get(key)})
			require.NoError(s.t, err)
			options.Overrides = append(options.Overrides, string(override))
		}
	}
	for _, arg := range c.args[1:] {
		override, inline := strings.CutPrefix(arg, "--config=yaml:")
		if !inline {
			override = c.local.Replace(readFile(s.t, strings.TrimPrefix(arg, "--config=")))
		}
		options.Overrides = append(options.Overrides, override)
	}
	for port, key := range map[int]string{
		8889: "exporters::prometheus::endpoint", 8901: "extensions::fabric_api/page::endpoint", 4318: "receivers::otlp::protocols::http::endpoint",
	} {
		if config.IsSet(key) {
			require.Equal(s.t, fmt.Sprint("${env:LISTEN_HOST:-0.0.0.0}:", port), config.Get(key))
			options.Overrides = append(options.Overrides, key+": "+s.address(port))
		}
	}
	s.Collector.Options = options
	s.StartCollector()
}

// address gives the one that stands for a port of the collector's pod.
func (s *site) address(port int) string {
	s.t.Helper()
	if s.addresses[port] == "" {
		reserved, err := lab.ReservePort(s.t.Context())
		require.NoError(s.t, err)
		s.t.Cleanup(reserved.Release)
		s.addresses[port] = reserved.Address()
	}
	return s.addresses[port]
}

// startAgent runs the agent with a pod's variables and token, on a made-up sysfs.
func startAgent(t *testing.T, c container, tree *fakesysfs.Tree) *lab.Process {
	t.Helper()
	agent, err := lab.StartProcess(filepath.Join(t.TempDir(), "agent.log"), c.env, suite.Checkout(t).Path("bin/"+agentName),
		append([]string{"--kubeconfig", c.kubeconfig, "--sysfs-root", tree.Root, "--interval=1s"}, c.args...)...)
	require.NoError(t, err)
	t.Cleanup(func() {
		agent.Kill()
		if t.Failed() {
			t.Logf("The agent's log:\n%s", agent.Log())
		}
	})
	return agent
}
