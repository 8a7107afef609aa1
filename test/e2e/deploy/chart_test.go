//go:build helm

package deploy_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/fakesysfs"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

const helmPage = "docs/helm.md"

func trainerKind() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Trainer"}
}

func installMonitoringCRDs(t *testing.T, cluster *lab.Cluster) {
	t.Helper()
	for _, kind := range []string{monitoringv1.ServiceMonitorsKind, monitoringv1.PodMonitorsKind, monitoringv1.PrometheusRuleKind} {
		require.NoError(t, cluster.InstallSchemalessCRD(t.Context(), monitoringv1.SchemeGroupVersion.WithKind(kind)))
	}
}

// choice is one way to install the chart.
type choice struct {
	// prepare sets the values.
	prepare func(r *release)
	// reported waits for a job, if that is not to reach CloudVision.
	reported func(r *release, id string)
	// expect runs beside the collector.
	expect func(r *release, pod corev1.PodSpec)
}

func values(text string) func(*release) { return func(r *release) { r.set(text) } }

func choices() map[string]choice {
	return map[string]choice{
		"the four values": {expect: expectAgent},
		"the Operator":    {prepare: values("otelOperator: {enabled: true}")},
		"an agent's own namespace": {prepare: func(r *release) {
			r.set("agent: {lldp: false, createNamespace: true, namespace: " + r.home + "-agent}")
			r.kubectl("label", "namespace", r.home, "pod-security.kubernetes.io/enforce=restricted")
		}, expect: func(r *release, pod corev1.PodSpec) {
			assert.Empty(r.t, only[appsv1.DaemonSet](r, "daemonsets").Spec.Template.Spec.Containers[0].SecurityContext.Capabilities.Add)
			expectAgent(r, pod)
		}},
		"no CloudVision": {
			prepare:  values(`cloudvision: {endpoint: "", location: "", existingSecret: ""}`),
			reported: func(r *release, id string) { r.waitForAnswer(id, "jobs") },
			expect:   func(r *release, _ corev1.PodSpec) { assert.Empty(r.t, r.CloudVision.Calls()) },
		},
		"a dry run": {
			prepare:  values(`cloudvision: {dryRun: true, existingSecret: ""}`),
			reported: func(r *release, id string) { r.WaitForLog("JobConfig.*" + id) },
			expect:   func(r *release, _ corev1.PodSpec) { assert.Empty(r.t, r.CloudVision.Calls()) },
		},
		"a private CA": {prepare: func(r *release) {
			r.set(fmt.Sprintf("cloudvision: {ca: %q}", readFile(r.t, r.CloudVision.CAFile)))
			require.NoError(r.t, os.Remove(r.CloudVision.CAFile))
		}},
		"the SR-IOV source, in some namespaces": {prepare: func(r *release) {
			r.set(fmt.Sprintf("{agent: {enabled: false}, sriovOperator: {enabled: true, namespace: %s}, namespaces: [%[1]s]}", r.Namespace))
		}, expect: func(r *release, _ corev1.PodSpec) {
			node := r.CreateNode("gpu-1")
			r.SetNodeState(lab.SriovNetworkNodeState, node, lab.NIC{Name: "ens1", MAC: macA, PCIAddress: "0000:17:00.0"})
			r.WaitForNode(node, cvsim.Interface{Name: "ens1", MAC: macA})
			assert.Empty(r.t, r.objects("daemonsets,clusterroles"))
		}},
		"some namespaces": {prepare: func(r *release) { r.set("namespaces: [" + r.Namespace + "]") }, expect: func(r *release, pod corev1.PodSpec) {
			assert.True(r.t, r.may("watch", "pods", r.Namespace))
			assert.False(r.t, r.may("watch", "pods", r.home))
			expectAgent(r, pod)
		}},
		"counters of one's own, beside the SR-IOV source in some namespaces": {prepare: func(r *release) {
			r.set(fmt.Sprintf(`{sriovOperator: {enabled: true, namespace: %s}, namespaces: [%[1]s],
				agent: {portHealth: {counters: [{source: net, name: carrier_down_count, per_minute: 0}]}}}`, r.Namespace))
		}, expect: func(r *release, _ corev1.PodSpec) {
			set, node, tree := only[appsv1.DaemonSet](r, "daemonsets"), r.CreateNode("gpu-1"), fakesysfs.New(r.t)
			set.Spec.Template.Spec.NodeName = node
			r.SetNodeState(lab.SriovNetworkNodeState, node, lab.NIC{Name: "ens1", MAC: macA, PCIAddress: "0000:17:00.0"})
			tree.PCI("0000:17:00.0").Netdev("ens1", macA).Link("down")
			startAgent(r.t, r.prepare(set.Namespace, set.Spec.Template.Spec), tree)
			r.waitForAnswer("faulty", "ports", "--problems")
			assert.Contains(r.t, r.kubectl("get", "nodeporthealths", "--namespace", set.Namespace, "--output=json"), "it has no counter of lost links")
		}},
		"a cabling plan": {prepare: func(r *release) {
			file := filepath.Join(r.t.TempDir(), "plan.csv")
			require.NoError(r.t, os.WriteFile(file, []byte("\ufeffNode;NIC;Switch;Port\r\ngpu-1."+r.Namespace+";ens1;leaf-7;Et1\r\n"), 0o600))
			r.values = append(r.values, "--set-file=cabling.plan="+file)
		}, expect: func(r *release, pod corev1.PodSpec) {
			expectAgent(r, pod)
			r.waitForAnswer("leaf-7:Et1", "ports", "--problems")
		}},
		"a map of InfiniBand": {prepare: func(r *release) {
			const link = "CA 1 1 0xb83fd20300a1b2c1 4x NDR - SW 2 17 0x0002c90300bb0001 ( 'gpu-1' - 'leaf-1' )"
			r.kubectl("--namespace", r.home, "create", "configmap", "fabric", "--from-literal=ports.txt="+link)
			r.values = append(r.values, "--set=ibnetdiscover.existingConfigMap=fabric,ibnetdiscover.key=ports.txt")
		}, expect: func(r *release, _ corev1.PodSpec) { r.waitForAnswer("ports.txt has 1 adapter port", "check") }},
		"an extra kind": {
			prepare: values(`extraKinds: [{group: example.com, kind: Trainer, resource: trainers, outcome: "status.?outcome.orValue('')"}]`),
			expect: func(r *release, _ corev1.PodSpec) {
				trainer := r.Apply("{apiVersion: example.com/v1, kind: Trainer, metadata: {name: trainer}}")
				r.Run(r.AddPod(trainer, "trainer-0"), "gpu-1", macD)
				r.WaitForJob(labtest.ID(trainer), labtest.Running(macD))
				r.Patch(trainer, `{"status": {"outcome": "failed"}}`, "status")
				r.WaitForJob(labtest.ID(trainer), labtest.Failed(macD))
			},
		},
		"a further exporter": {prepare: values("extraExporters: {debug: {verbosity: detailed}}"), expect: func(r *release, _ corev1.PodSpec) {
			r.WaitForLog("EventName: fabric.job.started")
		}},
		"an OTLP exporter, on PostgreSQL": {prepare: func(r *release) {
			r.addDatabase()
			r.set(`{replicas: 2, extraExporters: {otlp_grpc/logs: {endpoint: "` + r.address(4317) + `", sending_queue: {queue_size: 5000}}}}`)
		}, expect: func(r *release, _ corev1.PodSpec) { expectDiskQueue(r, "otlp_grpc/logs", 5000) }},
		"an existing claim": {prepare: values("persistence: {existingClaim: ours, size: 10G}"), expect: func(r *release, pod corev1.PodSpec) {
			assert.Empty(r.t, only[appsv1.StatefulSet](r, "statefulsets").Spec.VolumeClaimTemplates)
			assert.Equal(r.t, "ours", pod.Volumes[len(pod.Volumes)-1].PersistentVolumeClaim.ClaimName)
			assert.Equal(r.t, 4768, r.setting("exporters::job_history::max_size_mib"))
		}},
		"a list of extensions that lacks the chart's": {prepare: values("config: {service: {extensions: [fabric_api]}}"), expect: func(r *release, _ corev1.PodSpec) {
			assert.Equal(r.t, []any{"fabric_api", "file_storage", "health_check"}, r.setting("service::extensions"))
		}},
		"components removed": {prepare: values("config: {exporters: {job_history: null}, receivers: {node_state: null}}"), expect: func(r *release, _ corev1.PodSpec) {
			r.helm("upgrade", collectorName, chart, "--reset-then-reuse-values", "--set", "size=small")
			r.runCollector(r.statefulSetPod())
			assert.Equal(r.t, []any{[]any{"k8s_job"}, []any{"cloudvision"}}, []any{r.setting("service::pipelines::logs::receivers"), r.setting("service::pipelines::logs::exporters")})
			assert.Nil(r.t, r.setting("exporters::job_history"))
		}},
		"a shared page": {prepare: values("page: {enabled: true, ingress: {enabled: true, host: fabric.example.net, tlsSecret: tls}}"), expect: expectSharedPage},
		"monitoring": {
			prepare: values("{jobMap: {enabled: true}, serviceMonitor: {enabled: true}, prometheusRules: {enabled: true}, dashboard: {enabled: true}}"),
			expect:  expectMonitoring,
		},
		"two replicas": {prepare: func(r *release) {
			r.addDatabase()
			r.set("{replicas: 2, affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {}}]}}}")
		}, expect: func(r *release, pod corev1.PodSpec) {
			own := labels.Set(only[appsv1.Deployment](r, "deployments").Spec.Template.Labels)
			apart := pod.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0]
			assert.Len(r.t, pod.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, 2)
			assert.Equal(r.t, corev1.LabelHostname, apart.TopologyKey)
			assert.EqualValues(r.t, own, apart.LabelSelector.MatchLabels)
			assert.EqualValues(r.t, own, only[policyv1.PodDisruptionBudget](r, "poddisruptionbudgets").Spec.Selector.MatchLabels)
		}},
		"two replicas under the Operator": {prepare: func(r *release) { r.addDatabase(); r.set("{replicas: 2, otelOperator: {enabled: true}}") }},
		"placement": {prepare: func(r *release) {
			r.set(`{size: xlarge, imagePullSecrets: [{name: registry}], priorityClassName: system-cluster-critical, nodeSelector: {pool: infra},
				tolerations: [{key: infra, operator: Exists}], resources: {requests: {cpu: 1}}, agent: {nodeSelector: {gpu: "true"}, tolerations: []}}`)
		}, expect: func(r *release, pod corev1.PodSpec) {
			collector := pod.Containers[0]
			assert.Equal(r.t, "2Gi 1Gi 1 1280MiB", fmt.Sprint(collector.Resources.Limits.Memory(), collector.Resources.Requests.Memory(), collector.Resources.Requests.Cpu(), " ", collector.Env[0].Value))
			assert.Equal(r.t, map[string]string{corev1.LabelOSStable: "linux", "pool": "infra"}, pod.NodeSelector)
			assert.Equal(r.t, "infra system-cluster-critical", pod.Tolerations[0].Key+" "+pod.PriorityClassName)
			agent := only[appsv1.DaemonSet](r, "daemonsets").Spec.Template.Spec
			assert.Equal(r.t, map[string]string{corev1.LabelOSStable: "linux", "gpu": "true"}, agent.NodeSelector)
			assert.Empty(r.t, agent.Tolerations)
			assert.Len(r.t, agent.ImagePullSecrets, 1)
			assert.Equal(r.t, "registry registry", r.kubectl("get", "serviceaccounts", "--namespace", r.home, "--output=jsonpath={..imagePullSecrets[*].name}"))
		}},
	}
}

func TestHelmInstallsUpgradesAndUninstallsEachChoice(t *testing.T) {
	t.Parallel()
	var crds sync.Once
	for name, c := range choices() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRelease(t, sharedCluster(t))
			crds.Do(func() {
				installMonitoringCRDs(t, r.Cluster)
				require.NoError(t, errors.Join(r.Cluster.InstallSchemalessCRD(t.Context(), operatorKind()),
					r.Cluster.InstallSchemalessCRD(t.Context(), trainerKind()), r.Cluster.InstallNodeStateCRD(t.Context(), lab.SriovNetworkNodeState)))
			})
			if c.prepare != nil {
				c.prepare(r)
			}
			reported := func(job *runningJob, mac string) {
				if c.reported != nil {
					c.reported(r, labtest.ID(job))
				} else {
					assert.Equal(t, lab.Location, r.WaitForJob(labtest.ID(job), labtest.Running(mac)).Location)
				}
			}
			rendered := r.apply("template")
			assert.Equal(t, rendered, r.apply("template"), "it renders the same each time")

			pod := r.collectorPod(r.apply("install"))
			assert.Equal(t, pushedImage+":"+version(t), pod.Containers[0].Image)
			r.runCollector(pod)
			first := r.runJob(r.Namespace, "first", macB)
			reported(first, macB)
			if c.expect != nil {
				c.expect(r, pod)
			}
			assert.NotRegexp(t, `Forbidden to read.*"watch": "(pods|jobs|trainers|nodeinterfacestates|sriov)`, r.Collector.Log())

			r.set("{image: {tag: next}, config: {processors: {lifecycle: {stability_delay: 1s}}}}")
			pod = r.collectorPod(r.apply("upgrade"))
			assert.Equal(t, pushedImage+":next", pod.Containers[0].Image)
			r.runCollector(pod)
			reported(r.runJob(r.Namespace, "second", macC), macC)
			assert.LessOrEqual(t, len(r.History(labtest.ID(first))), 1, "the upgrade has kept the state")

			r.StopCollector()
			r.uninstall()
		})
	}
}

// expectAgent runs the agent as the chart describes it, under its own account and policy.
func expectAgent(r *release, _ corev1.PodSpec) {
	set, node := only[appsv1.DaemonSet](r, "daemonsets"), r.CreateNode("gpu-1")
	set.Spec.Template.Spec.NodeName = node
	tree := fakesysfs.New(r.t)
	tree.PCI("0000:17:00.0").Netdev("ens1", macA)
	startAgent(r.t, r.prepare(set.Namespace, set.Spec.Template.Spec), tree)
	r.WaitForNode(node, cvsim.Interface{Name: "ens1", MAC: macA})
}

func expectMonitoring(r *release, _ corev1.PodSpec) {
	monitor, service := only[monitoringv1.ServiceMonitor](r, "servicemonitors"), only[corev1.Service](r, "services")
	assert.Subset(r.t, service.Labels, monitor.Spec.Selector.MatchLabels)
	assert.Equal(r.t, only[appsv1.StatefulSet](r, "statefulsets").Spec.Template.Labels, service.Spec.Selector)
	var scraped []string
	for _, endpoint := range monitor.Spec.Endpoints {
		i := slices.IndexFunc(service.Spec.Ports, func(port corev1.ServicePort) bool { return port.Name == endpoint.Port })
		require.GreaterOrEqual(r.t, i, 0, endpoint.Port)
		scraped = append(scraped, service.Spec.Ports[i].TargetPort.String())
	}
	require.Equal(r.t, []string{"8888", "8889"}, scraped)
	r.WaitFor(func() error {
		gauges, err := lab.Scrape(r.t.Context(), "http://"+r.address(8889)+"/metrics")
		if err == nil && gauges.Sum("fabric_job_info", "k8s_namespace_name", r.Namespace) != 1 {
			return errors.New("the job is not in the map")
		}
		return err
	})

	want := append(rulesOf(r.t, "deploy/alerts.yaml"), rulesOf(r.t, "examples/prometheus/rules.yaml")...)
	assert.Equal(r.t, want, only[monitoringv1.PrometheusRule](r, "prometheusrules").Spec.Groups)

	var dashboards corev1.ConfigMapList
	require.NoError(r.t, json.Unmarshal([]byte(r.kubectl("get", "configmaps", "--namespace", r.home, "--selector=grafana_dashboard=1", "--output=json")), &dashboards))
	require.Len(r.t, dashboards.Items, 1)
	assert.JSONEq(r.t, readFile(r.t, suite.Checkout(r.t).Path("examples/prometheus/dashboard.json")), dashboards.Items[0].Data["fabric-jobs.json"])
}

func rulesOf(t *testing.T, path string) []monitoringv1.RuleGroup {
	t.Helper()
	var spec monitoringv1.PrometheusRuleSpec
	require.NoError(t, yaml.UnmarshalStrict([]byte(readFile(t, suite.Checkout(t).Path(path))), &spec))
	return spec.Groups
}

func TestHelmRefusesValuesThatDoNotFit(t *testing.T) {
	t.Parallel()
	env := sharedCluster(t)
	r := newRelease(t, env)
	for set, want := range map[string]string{
		"image.repository=":                          "/image/repository",
		"cloudvision.endPoint=x":                     "endPoint",
		"fullnameOverride=a.b":                       "cannot name a Service",
		"postgres=null":                              "postgres",
		"extraEnv[0].name=GOMEMLIMIT":                "follows size",
		"cabling.plan=a,cabling.existingConfigMap=b": "cannot both be set",
		"size=huge":                                  "/size",
		"resources.limits.memory=1GB":                "/resources/limits/memory",
		"resources.limits.memory=512m":               "resources.limits.memory is 512m, which is less than",
		"image.digest=1f2e":                          "/image/digest",
		"sender.clusterName=west":                    "a sender needs all of",
		"gateway.enabled=true":                       "gateway.tlsSecret must name",
		"page.ingress.enabled=true":                  "needs page.enabled and page.ingress.host",
		"extraKinds[0].kind=Trainer":                 "resource",
		"cloudvision.location=":                      "cloudvision.location must be set",
		"cloudvision.existingSecret=":                "cloudvision.existingSecret must name a Secret",
		"cloudvision.endpoint=":                      "cloudvision.endpoint must be set too",
		"replicas=2":                                 "replicas: 2 needs postgres.existingSecret",
		"postgres.importVolume=true":                 "postgres.importVolume needs postgres.existingSecret",
		"postgres.existingSecret=db":                 "postgres.name must be set",
		"dashboard.enabled=true":                     "dashboard.enabled needs jobMap.enabled",

		"extraExporters.debug=null":           "extraExporters.debug is null",
		"config.extensions.health_check=null": "the pod's probes need it",
		"config.extensions.file_storage=null": "a component names it as its storage",

		"sender.endpoint=https://gw:4318,sender.clusterName=west,sender.tlsSecret=tls,postgres.existingSecret=db,postgres.name=west": "a sender cannot use postgres",
	} {
		output, err := r.tryHelm(slices.Concat([]string{"template", chart, "--set", set}, r.values)...)
		assert.Error(t, err, set)
		assert.Contains(t, output, want)
	}
}

func TestHelmTakesNullForWhatMayBeEmpty(t *testing.T) {
	t.Parallel()
	r := newRelease(t, sharedCluster(t))
	r.set(`{resources: null, affinity: null, config: null, nodeSelector: null, podAnnotations: null, podLabels: null, namespaces: null,
		agent: {resources: null, nodeSelector: null, tolerations: null}, serviceMonitor: {enabled: true, labels: null}}`)
	assert.Contains(t, r.apply("template"), "kind: StatefulSet")
}

func TestHelmAddsCloudVisionToAnInstallThatHadNone(t *testing.T) {
	t.Parallel()
	r := newRelease(t, sharedCluster(t))
	r.set("namespaces: [" + r.Namespace + "]")
	with := slices.Clone(r.values)
	r.set(`cloudvision: {endpoint: "", location: "", existingSecret: ""}`)
	r.runCollector(r.collectorPod(r.apply("install")))
	job := r.runJob(r.Namespace, "train", macA)
	r.waitForAnswer(labtest.ID(job), "jobs")

	r.values = with
	r.runCollector(r.collectorPod(r.apply("upgrade")))
	r.WaitForJob(labtest.ID(job), labtest.Running(macA))
}

func TestHelmTakesOverFromKustomizeAsDocumented(t *testing.T) {
	t.Parallel()
	r := withHelmInTheShell(t, freshCluster(t))
	r.follow(deployPage, "Make the Secret", "Apply")
	var before appsv1.StatefulSet
	r.get(&before, "statefulset", r.home, collectorName)
	r.follow("docs/upgrading.md", "From kustomize to Helm")

	after := only[appsv1.StatefulSet](r, "statefulsets")
	assert.Equal(t, before.Name, after.Name)
	assert.Equal(t, before.Spec.VolumeClaimTemplates, after.Spec.VolumeClaimTemplates)
	r.waitForCRD()
	r.runCollector(r.statefulSetPod())
	expectAgent(r, corev1.PodSpec{})
}

func withHelmInTheShell(t *testing.T, env *labtest.Env) *release {
	t.Helper()
	r := &release{site: newSite(t, env, "STACK=monitoring")}
	r.shell.Env = append(r.shell.Env, "PATH="+strings.Join([]string{filepath.Dir(findHelm(t)), filepath.Dir(findKubectl(t)), os.Getenv("PATH")}, string(os.PathListSeparator)))
	return r
}

func TestHelmMovesAVolumeToTwoReplicas(t *testing.T) {
	t.Parallel()
	r := newRelease(t, sharedCluster(t))
	r.set("namespaces: [" + r.Namespace + "]")
	r.runCollector(r.collectorPod(r.apply("install")))
	job := r.runJob(r.Namespace, "train", macA)
	r.WaitForJob(labtest.ID(job), labtest.Running(macA))

	r.addDatabase()
	r.set("postgres: {importVolume: true}")
	r.runCollector(r.collectorPod(r.apply("upgrade")))
	r.WaitForLog("The history has been imported")
	r.waitForAnswer(labtest.ID(job), "jobs")
	r.StopCollector()

	r.Delete(job.Object, metav1.DeletePropagationBackground)
	r.DeletePod(job.pod)
	r.set("{postgres: {importVolume: false}, replicas: 2}")
	r.runCollector(r.collectorPod(r.apply("upgrade")))
	r.WaitForHistory(labtest.ID(job), labtest.Running(macA), labtest.Cancelled(macA))
	assert.Empty(t, r.objects("statefulsets"))
}

func TestHelmDoesAsDocumentedAndKeepsTheVolume(t *testing.T) {
	t.Parallel()
	starting.Lock()
	env := suite.PrepareAlone(t, lab.ClusterOptions{Controllers: true, ControllerManagerFlags: []string{"--controllers=statefulset"}})
	starting.Unlock()
	r := withHelmInTheShell(t, env)
	page := func(path string) string { return suite.Checkout(t).Path(path) }
	exists := func(name string, want bool) {
		r.WaitFor(func() error {
			if found := r.kubectl("get", "--namespace", r.home, "--ignore-not-found", name); (found != "") != want {
				return fmt.Errorf("%s: %q", name, found)
			}
			return nil
		})
	}
	notes := r.shell.Run(t, page(helmPage), "Install")
	r.waitForCRD()
	r.runCollector(r.collectorPod(notes))
	r.WaitForJob(labtest.ID(r.runJob(r.Namespace, "train", macB)), labtest.Running(macB))
	expectAgent(r, corev1.PodSpec{})
	r.StopCollector()

	installMonitoringCRDs(t, r.Cluster)
	r.follow(helmPage, "With kube-prometheus-stack")
	assert.Equal(t, "monitoring", only[monitoringv1.ServiceMonitor](r, "servicemonitors").Labels["release"])
	assert.Equal(t, "monitoring", only[monitoringv1.PrometheusRule](r, "prometheusrules").Labels["release"])
	r.follow("docs/upgrading.md", "Upgrade", "Roll back")

	exists("pod/"+collectorName+"-0", true)
	r.follow(helmPage, "Uninstall")
	exists("pod/"+collectorName+"-0", false)
	exists("persistentvolumeclaim/state-"+collectorName+"-0", true)
	assert.Empty(t, r.kubectl("get", "persistentvolumeclaims", "--namespace", r.home, "--output=jsonpath={..deletionTimestamp}{..ownerReferences}"))
	exists("customresourcedefinition/nodeinterfacestates.cloudvision.arista.io", true)
}

func TestHelmIsNotNeededForTheAlerts(t *testing.T) {
	t.Parallel()
	s := newSite(t, freshCluster(t))
	installMonitoringCRDs(t, s.Cluster)
	s.follow(deployPage, "Make the Secret", "Apply", "Monitor it")
	var (
		rule    monitoringv1.PrometheusRule
		monitor monitoringv1.PodMonitor
		set     appsv1.StatefulSet
	)
	for kind, object := range map[string]any{"prometheusrule": &rule, "podmonitor": &monitor, "statefulset": &set} {
		require.NoError(t, yaml.UnmarshalStrict([]byte(s.kubectl("get", "--output=json", "--namespace", s.home, kind, collectorName)), object))
	}
	assert.Equal(t, rulesOf(t, "deploy/alerts.yaml"), rule.Spec.Groups)
	selector, err := metav1.LabelSelectorAsSelector(&monitor.Spec.Selector)
	require.NoError(t, err)
	assert.True(t, selector.Matches(labels.Set(set.Spec.Template.Labels)))
	assert.Equal(t, set.Spec.Template.Spec.Containers[0].Ports[0].Name, *monitor.Spec.PodMetricsEndpoints[0].Port)
}
