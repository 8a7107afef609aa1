//go:build helm

package deploy_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap/confmaptest"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi/client"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

// setting gives one of the running collector's, as the chart has it.
func (r *release) setting(key string) any {
	r.t.Helper()
	config, err := confmaptest.LoadConf(r.Collector.Options.Config)
	require.NoError(r.t, err)
	return config.Get(key)
}

// rendered decodes the objects of a kind, or of all for "", from what `helm template` gives.
func rendered[T any](t *testing.T, manifest, kind string) (objects []T) {
	t.Helper()
	for document := range strings.SplitSeq(manifest, "\n---\n") {
		var header metav1.TypeMeta
		var object T
		require.NoError(t, yaml.Unmarshal([]byte(document), &header))
		if header.Kind != "" && (kind == "" || header.Kind == kind) {
			require.NoError(t, yaml.Unmarshal([]byte(document), &object))
			objects = append(objects, object)
		}
	}
	require.NotEmpty(t, objects, kind)
	return objects
}

func expectDiskQueue(r *release, exporter string, size int) {
	assert.Equal(r.t, map[string]any{"storage": "file_storage", "queue_size": size}, r.setting("exporters::"+exporter+"::sending_queue"))
	assert.Equal(r.t, "0s", r.setting("exporters::"+exporter+"::retry_on_failure::max_elapsed_time"))
	r.WaitForMetric(1, "otelcol_exporter_queue_size")
}

func expectSharedPage(r *release, _ corev1.PodSpec) {
	rule := only[networkingv1.Ingress](r, "ingresses").Spec.Rules[0]
	var service corev1.Service
	r.get(&service, "service", r.home, rule.HTTP.Paths[0].Backend.Service.Name)
	require.Equal(r.t, rule.HTTP.Paths[0].Backend.Service.Port.Name, service.Spec.Ports[0].Name)
	assert.Subset(r.t, only[appsv1.StatefulSet](r, "statefulsets").Spec.Template.Labels, service.Spec.Selector)
	address := r.address(service.Spec.Ports[0].TargetPort.IntValue())
	view := func(host string) string {
		request, err := http.NewRequestWithContext(r.t.Context(), http.MethodGet, "http://"+address, http.NoBody)
		require.NoError(r.t, err)
		request.Host = host
		response, err := http.DefaultClient.Do(request)
		require.NoError(r.t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(r.t, err)
		return string(body)
	}
	assert.Contains(r.t, view("elsewhere.example.net"), "allowed_hosts")
	r.WaitFor(func() error {
		if page := view(rule.Host); !strings.Contains(page, "CloudVision takes it for a read") || strings.Contains(page, "still being checked") {
			return errors.New(page)
		}
		return nil
	})
	reads := len(r.CloudVision.Reads())
	for range 20 {
		assert.Contains(r.t, view(service.Name+"."+r.home+".svc"), "CloudVision takes it for a read")
	}
	assert.Less(r.t, len(r.CloudVision.Reads())-reads, 5, "views share their checks")

	_, err := client.Client{Server: address}.Reconcile(r.t.Context(), []string{"any"})
	assert.True(r.t, fabricapi.HasCode(err, fabricapi.ReadOnly), err)
	_, err = r.Collector.API().Reconcile(r.t.Context(), []string{"any"})
	assert.True(r.t, fabricapi.HasCode(err, fabricapi.Refused), err)
}

func TestHelmTakesTheValuesThatEveryChartHas(t *testing.T) {
	t.Parallel()
	r, digest := newRelease(t, sharedCluster(t)), "sha256:"+strings.Repeat("1f", 32)
	r.set(`
image: {digest: "` + digest + `"}
commonLabels: {team: network, app.kubernetes.io/name: other}
podLabels: {of: collector}
podSecurityContext: {runAsUser: 1}
securityContext: {runAsUser: 2}
serviceAccount: {annotations: {of: collector}}
agent: {podLabels: {of: agent}, podAnnotations: {of: agent}, podSecurityContext: {runAsUser: 3}, securityContext: {runAsUser: 4}, serviceAccount: {annotations: {of: agent}}}
serviceMonitor: {enabled: true, relabelings: [{targetLabel: a}], metricRelabelings: [{targetLabel: b}]}
prometheusRules: {enabled: true}
jobMap: {enabled: true}
dashboard: {enabled: true}
page: {enabled: true, ingress: {enabled: true, host: fabric.example.net}}
extraObjects:
  - {apiVersion: v1, kind: Secret, metadata: {name: "{{ as.is }}", labels: {team: network}}}
  - "{apiVersion: v1, kind: Secret, metadata: {name: {{ .Release.Name }}, labels: {team: network}}}"
`)
	manifest := r.apply("template")
	for _, object := range rendered[metav1.PartialObjectMetadata](t, manifest, "") {
		assert.Equal(t, "network", object.Labels["team"], "%s %s", object.Kind, object.Name)
	}
	collector, agent := rendered[appsv1.StatefulSet](t, manifest, "StatefulSet")[0].Spec, rendered[appsv1.DaemonSet](t, manifest, "DaemonSet")[0].Spec
	for selector, c := range map[*metav1.LabelSelector]struct {
		pod  corev1.PodTemplateSpec
		want string
	}{collector.Selector: {collector.Template, "network collector 1 2"}, agent.Selector: {agent.Template, "network agent 3 4"}} {
		container := c.pod.Spec.Containers[0]
		assert.Equal(t, c.want, fmt.Sprint(c.pod.Labels["team"], " ", c.pod.Labels["of"], " ", *c.pod.Spec.SecurityContext.RunAsUser, *container.SecurityContext.RunAsUser))
		assert.Equal(t, pushedImage+"@"+digest, container.Image)
		assert.Subset(t, c.pod.Labels, selector.MatchLabels)
		assert.Len(t, selector.MatchLabels, 2, "a selector cannot change")
	}
	assert.Empty(t, collector.VolumeClaimTemplates[0].Labels, "nor can a claim")
	assert.Equal(t, "agent", agent.Template.Annotations["of"])
	for _, account := range rendered[corev1.ServiceAccount](t, manifest, "ServiceAccount") {
		assert.Equal(t, strings.HasSuffix(account.Name, agentName), account.Annotations["of"] == "agent")
		assert.NotEmpty(t, account.Annotations["of"])
	}
	for _, endpoint := range rendered[monitoringv1.ServiceMonitor](t, manifest, "ServiceMonitor")[0].Spec.Endpoints {
		assert.Equal(t, "ab", endpoint.RelabelConfigs[0].TargetLabel+endpoint.MetricRelabelConfigs[0].TargetLabel)
	}
	secrets := rendered[corev1.Secret](t, manifest, "Secret")
	assert.ElementsMatch(t, []string{"{{ as.is }}", collectorName}, []string{secrets[0].Name, secrets[1].Name})
}

func TestHelmTakesAnyQuantity(t *testing.T) {
	t.Parallel()
	r := newRelease(t, sharedCluster(t))
	for _, text := range []string{"1.5Gi", "1G", "700M", "1Ti", "524288Ki", "1000000k", "1e9", "'1E9'", "2000000000", "'2000000000'", ".5Gi", "800000000000m"} {
		r.set(fmt.Sprintf("{resources: {limits: {memory: %s}}, persistence: {size: %[1]s}, agent: {resources: {limits: {memory: %[1]s}}}}", text))
		manifest := r.apply("template")
		set := rendered[appsv1.StatefulSet](t, manifest, "StatefulSet")[0].Spec
		for _, container := range []corev1.Container{set.Template.Spec.Containers[0], rendered[appsv1.DaemonSet](t, manifest, "DaemonSet")[0].Spec.Template.Spec.Containers[0]} {
			assert.Contains(t, container.Env, corev1.EnvVar{Name: "GOMEMLIMIT", Value: fmt.Sprint(container.Resources.Limits.Memory().Value()>>20*5/8, "MiB")}, text)
		}
		assert.Contains(t, manifest, fmt.Sprintf("max_size_mib: %d\n", set.VolumeClaimTemplates[0].Spec.Resources.Requests.Storage().Value()>>21), text)
	}
}

func TestHelmChangesNothingInAnUpgradeThatFails(t *testing.T) {
	t.Parallel()
	r := newRelease(t, sharedCluster(t))
	r.apply("install")
	upgrade := func(set string) string {
		said, err := r.tryHelm(slices.Concat([]string{"upgrade", collectorName, chart, "--set", set}, r.values)...)
		require.Error(t, err, said)
		assert.EqualValues(t, 1, only[appsv1.StatefulSet](r, "statefulsets").Generation)
		return said
	}
	upgrade("config.processors.lifecycle.max_wiat=1m")
	assert.Contains(t, r.hookLog, "max_wiat")
	upgrade("persistence.size=20Gi")
	r.runCollector(r.statefulSetPod())
	assert.Equal(t, 1024, r.setting("exporters::job_history::max_size_mib"))
}

func TestHelmEnlargesTheVolumeAsDocumented(t *testing.T) {
	t.Parallel()
	starting.Lock()
	env := suite.PrepareAlone(t, lab.ClusterOptions{Controllers: true, ControllerManagerFlags: []string{"--controllers=statefulset"}})
	starting.Unlock()
	r := withHelmInTheShell(t, env)
	r.Apply(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/disks, allowVolumeExpansion: true,
		metadata: {name: disks, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}`)
	r.follow(helmPage, "Install")
	claim := "persistentvolumeclaim/state-" + collectorName + "-0"
	r.kubectl("wait", "--namespace", r.home, "--for=create", "--timeout=2m", claim)
	r.kubectl("patch", "--namespace", r.home, claim, "--subresource=status", `--patch={"status": {"phase": "Bound"}}`)
	r.follow(helmPage, "Enlarge the volume")
	r.runCollector(r.statefulSetPod())
	assert.Equal(t, 5120, r.setting("exporters::job_history::max_size_mib"))
}

func TestHelmUnderTheOperator(t *testing.T) {
	t.Parallel()
	r := newRelease(t, freshCluster(t))
	require.NoError(t, r.Cluster.InstallSchemalessCRD(t.Context(), operatorKind()))
	r.set("otelOperator: {enabled: true}")
	r.apply("install")
	r.Apply(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: state-` + collectorName + `-collector-0, namespace: ` + r.home + `},
		spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}`)
	r.apply("upgrade")
	said, err := r.tryHelm(slices.Concat([]string{"upgrade", collectorName, chart, "--set", "persistence.size=3Gi"}, r.values)...)
	require.Error(t, err)
	assert.Contains(t, said, "enlarge that claim first")

	r.home = strings.Repeat("n", 63)
	r.set("{replicas: 2, postgres: {existingSecret: postgres, name: west}, page: {enabled: true}}")
	manifest := r.helm(slices.Concat([]string{"template", strings.Repeat("r", 53), chart}, r.values)...)
	resource := rendered[struct {
		Metadata metav1.ObjectMeta
		Spec     struct{ Affinity corev1.Affinity }
	}](t, manifest, operatorKind().Kind)[0]
	// The Operator gives the pods the resource's labels, and then sets some of these itself.
	copied := maps.Clone(resource.Metadata.Labels)
	maps.DeleteFunc(copied, func(key, _ string) bool { return strings.HasPrefix(key, "app.kubernetes.io/") })
	assert.Equal(t, copied, resource.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].LabelSelector.MatchLabels)
	for _, service := range rendered[corev1.Service](t, manifest, "Service") {
		assert.Equal(t, copied, service.Spec.Selector)
	}
	assert.NotEmpty(t, copied)
}

// The collector must fit OpenShift's restricted-v2, which allows no user or group of the pod's choice. The agent must fit its own constraints.
func TestHelmOnOpenShift(t *testing.T) {
	t.Parallel()
	r := newRelease(t, sharedCluster(t))
	r.set("{openshift: {enabled: true}, config: {processors: {lifecycle: {max_wait: 2m}}}}")
	manifest := r.apply("template")
	agent := rendered[appsv1.DaemonSet](t, manifest, "DaemonSet")[0].Spec.Template.Spec
	for _, pod := range []corev1.PodSpec{agent, rendered[appsv1.StatefulSet](t, manifest, "StatefulSet")[0].Spec.Template.Spec, rendered[corev1.Pod](t, manifest, "Pod")[0].Spec} {
		context, err := json.Marshal(pod.SecurityContext)
		require.NoError(t, err)
		assert.JSONEq(t, `{"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}}`, string(context))
		assert.Equal(t, []corev1.Capability{"ALL"}, pod.Containers[0].SecurityContext.Capabilities.Drop)
	}
	constraints := rendered[struct {
		Metadata                                   metav1.ObjectMeta
		AllowHostNetwork, AllowPrivilegedContainer bool
		AllowedCapabilities                        []corev1.Capability
	}](t, manifest, "SecurityContextConstraints")[0]
	assert.Equal(t, []bool{agent.HostNetwork, false}, []bool{constraints.AllowHostNetwork, constraints.AllowPrivilegedContainer})
	assert.Equal(t, agent.Containers[0].SecurityContext.Capabilities.Add, constraints.AllowedCapabilities)
	assert.Contains(t, rendered[rbacv1.Role](t, manifest, "Role")[0].Rules, rbacv1.PolicyRule{
		APIGroups: []string{"security.openshift.io"}, Resources: []string{"securitycontextconstraints"}, ResourceNames: []string{constraints.Metadata.Name}, Verbs: []string{"use"},
	})
}

func TestHelmInstallsASenderAndAGateway(t *testing.T) {
	t.Parallel()
	gateway, sender, ca := newRelease(t, sharedCluster(t)), newRelease(t, sharedCluster(t)), labtest.NewAuthority(t)
	for _, r := range []*release{gateway, sender} {
		r.kubectl("--namespace", r.home, "create", "secret", "generic", "tls", "--from-file="+ca.Issue(t, ca))
	}
	gateway.set(`{gateway: {enabled: true, tlsSecret: tls}, cloudvision: {location: ""}}`)
	sender.set(`{sender: {endpoint: "https://` + gateway.address(4318) + `", clusterName: west, tlsSecret: tls}, namespaces: [` + sender.Namespace + `],
		cloudvision: {endpoint: "", location: "", existingSecret: ""}}`)
	sender.runCollector(sender.collectorPod(sender.apply("install")))
	job := sender.runJob(sender.Namespace, "train", macA)
	sender.waitForAnswer("running", "jobs")
	expectDiskQueue(sender, "otlp_http/gateway", 100_000)
	sender.Collector.Kill()

	gateway.runCollector(gateway.collectorPod(gateway.apply("install")))
	assert.Empty(t, gateway.objects("daemonsets,roles,clusterroles"))
	var service corev1.Service
	gateway.get(&service, "service", gateway.home, collectorName+"-gateway")
	assert.Equal(t, 4318, service.Spec.Ports[0].TargetPort.IntValue())
	sender.runCollector(sender.statefulSetPod())
	assert.Equal(t, "west", gateway.WaitForJob(labtest.ID(job), labtest.Running(macA)).Location)
	assert.Empty(t, sender.CloudVision.Calls())
	gateway.waitForAnswer("train@west", "jobs")
}
