{{- if include "otelcol-cloudvision.agent.enabled" . }}
{{- $agent := .Values.agent }}
{{- $counters := $agent.portHealth.counters }}
{{- $annotations := $agent.podAnnotations | default dict }}
{{- $resources := mergeOverwrite (dict "requests" (dict "cpu" "5m" "memory" "32Mi") "limits" (dict "memory" "64Mi")) ($agent.resources | default dict) }}
{{- if $counters }}
{{- /* The agent reads the file only at its start. */}}
{{- $annotations = merge (dict "checksum/counters" (toYaml $counters | sha256sum)) $annotations }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "otelcol-cloudvision.agent.metadata" . | nindent 2 }}
data:
  counters.yaml: {{ toJson $counters | quote }}
---
{{- end }}
apiVersion: apps/v1
kind: DaemonSet
metadata: {{- include "otelcol-cloudvision.agent.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "otelcol-cloudvision.identity" (list . "interface-discovery") | nindent 6 }}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels: {{- include "otelcol-cloudvision.labelsOf" (list . "interface-discovery" $agent.podLabels) | nindent 8 }}
      {{- with $annotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "otelcol-cloudvision.agent.name" . }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      # The pod's /sys and netlink then show the node's interfaces. The agent opens no port, and so has no probes.
      hostNetwork: true
      {{- include "otelcol-cloudvision.placement" $agent | nindent 6 }}
      securityContext:
        {{- with $agent.podSecurityContext }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- include "otelcol-cloudvision.runAs" . | nindent 8 }}
        {{- end }}
      {{- if $counters }}
      volumes:
        - {name: counters, configMap: {name: {{ include "otelcol-cloudvision.agent.name" . }}}}
      {{- end }}
      containers:
        - name: agent
          image: {{ include "otelcol-cloudvision.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/interface-discovery]
          {{- if not $agent.portHealth.enabled }}
          args: [--port-health=false]
          {{- else if $counters }}
          args: [--counters-file=/etc/counters/counters.yaml]
          volumeMounts:
            - {name: counters, mountPath: /etc/counters, readOnly: true}
          {{- end }}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - {name: GOMEMLIMIT, value: {{ include "otelcol-cloudvision.goMemLimit" (list "agent.resources.limits.memory" $resources.limits.memory) }}}
            # With no CPU limit, Go would size itself for all of a GPU node's cores.
            - {name: GOMAXPROCS, value: "2"}
          resources: {{- toYaml $resources | nindent 12 }}
          securityContext:
            {{- with $agent.securityContext }}
            {{- toYaml . | nindent 12 }}
            {{- else }}
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            # NET_RAW is for listening to LLDP. Without it the agent learns no switch port, and does all else.
            capabilities: {drop: [ALL]{{ if $agent.lldp }}, add: [NET_RAW]{{ end }}}
            {{- end }}
{{- end }}
