{{/* A test keeps these rules equal to what the receivers watch. A rule for a kind that is not installed does no harm. */}}
{{- define "otelcol-cloudvision.rules" -}}
# k8s_job: pods and their NICs.
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims]
  verbs: [list, watch]
- apiGroups: [k8s.cni.cncf.io]
  resources: [network-attachment-definitions]
  verbs: [list, watch]
# k8s_job: the built-in kinds of workload.
- apiGroups: [apps.nvidia.com]
  resources: [nimservices]
  verbs: [list, watch]
- apiGroups: [argoproj.io]
  resources: [workflows]
  verbs: [list, watch]
- apiGroups: [batch, batch.volcano.sh]
  resources: [jobs]
  verbs: [list, watch]
- apiGroups: [disaggregatedset.x-k8s.io]
  resources: [disaggregatedsets]
  verbs: [list, watch]
- apiGroups: [grove.io]
  resources: [podcliquesets, podgangsets]
  verbs: [list, watch]
- apiGroups: [jobset.x-k8s.io]
  resources: [jobsets]
  verbs: [list, watch]
- apiGroups: [kubeflow.org]
  resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
  verbs: [list, watch]
- apiGroups: [kubevirt.io]
  resources: [virtualmachineinstances]
  verbs: [list, watch]
- apiGroups: [leaderworkerset.x-k8s.io]
  resources: [leaderworkersets]
  verbs: [list, watch]
- apiGroups: [nvidia.com]
  resources: [dynamocomponentdeployments, dynamographdeployments]
  verbs: [list, watch]
- apiGroups: [ray.io]
  resources: [rayclusters, rayjobs, rayservices]
  verbs: [list, watch]
- apiGroups: [run.ai]
  resources:
    - distributedinferenceworkloads
    - distributedworkloads
    - externalworkloads
    - inferenceworkloads
    - interactiveworkloads
    - runaijobs
    - trainingworkloads
    - workloadrunners
  verbs: [list, watch]
- apiGroups: [serving.kserve.io]
  resources: [inferenceservices, llminferenceservices]
  verbs: [list, watch]
- apiGroups: [sparkoperator.k8s.io]
  resources: [sparkapplications]
  verbs: [list, watch]
- apiGroups: [trainer.kubeflow.org]
  resources: [trainjobs]
  verbs: [list, watch]
- apiGroups: [workload.codeflare.dev]
  resources: [appwrappers]
  verbs: [list, watch]
# k8s_job: the links between a pod and its workload.
- apiGroups: [apps]
  resources: [deployments, replicasets, statefulsets]
  verbs: [list, watch]
- apiGroups: [grove.io]
  resources: [podcliques, podcliquescalinggroups]
  verbs: [list, watch]
- apiGroups: [serving.knative.dev]
  resources: [configurations, revisions, services]
  verbs: [list, watch]
{{- range .Values.extraKinds }}
- apiGroups: [{{ quote .group }}]
  resources: [{{ quote .resource }}]
  verbs: [list, watch]
{{- end }}
# node_state
- apiGroups: [""]
  resources: [nodes]
  verbs: [list, watch]
{{ include "otelcol-cloudvision.nicRules" . }}
# `fabricctl check`: whether the listed namespaces exist.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
{{- end }}

{{- define "otelcol-cloudvision.nicRules" -}}
- apiGroups: [cloudvision.arista.io]
  resources: [nodeinterfacestates]
  verbs: [list, watch]
- apiGroups: [fabricjobs.github.io]
  resources: [nodeporthealths]
  verbs: [list, watch]
- apiGroups: [sriovnetwork.openshift.io, sriovnetwork.k8s.cni.cncf.io]
  resources: [sriovnetworknodestates]
  verbs: [list, watch]
{{- end }}

{{/* A role, and its binding to the collector's account. It takes root, name, rules, and namespace unless it is for the cluster. */}}
{{- define "otelcol-cloudvision.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) -}}
{{- $metadata := merge (pick . "name" "namespace") (dict "labels" (include "otelcol-cloudvision.labels" .root | fromYaml)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- nindent 2 .rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "otelcol-cloudvision.name" .root }}, namespace: {{ quote .root.Release.Namespace }}}
{{- end }}
