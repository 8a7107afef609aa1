{{- /* Without these values, the configuration is the chart's own and needs no check. */}}
{{- if and .Values.validateConfig (or .Values.config .Values.extraExporters .Values.extraKinds) }}
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "otelcol-cloudvision.name" . }}-validate
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "otelcol-cloudvision.labelsOf" (list . "otelcol-cloudvision-validate" .Values.podLabels) | nindent 4 }}
  annotations:
    {{- with .Values.podAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  restartPolicy: Never
  # The collector's account does not exist before the install, and is not needed.
  automountServiceAccountToken: false
  {{- with .Values.imagePullSecrets }}
  imagePullSecrets: {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- /* A rule that keeps collectors apart could leave this pod no node. */}}
  {{- $affinity := pick (.Values.affinity | default dict) "nodeAffinity" }}
  {{- include "otelcol-cloudvision.placement" (set (pick .Values "nodeSelector" "tolerations" "priorityClassName") "affinity" $affinity) | nindent 2 }}
  securityContext: {{- include "otelcol-cloudvision.podSecurityContext" . | nindent 4 }}
  containers:
    - name: validate
      image: {{ include "otelcol-cloudvision.image" . | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      args: [validate, "--config=env:OTELCOL_CONFIG"]
      env:
        {{- include "otelcol-cloudvision.env" . | nindent 8 }}
        # The kubelet makes one $ of two.
        - name: OTELCOL_CONFIG
          value: {{ include "otelcol-cloudvision.config" . | replace "$" "$$" | quote }}
      {{- /* This pod runs beside the collector, so a quota may have little room for it. */}}
      {{- $memory := dict "requests" (dict "memory" "64Mi") "limits" (dict "memory" "256Mi") }}
      resources: {{- mergeOverwrite (include "otelcol-cloudvision.resources" . | fromYaml) $memory | toYaml | nindent 8 }}
      terminationMessagePolicy: FallbackToLogsOnError
      securityContext: {{- include "otelcol-cloudvision.securityContext" . | nindent 8 }}
      volumeMounts: {{- include "otelcol-cloudvision.volumeMounts" . | trim | nindent 8 }}
  volumes:
    # The running collector has the real claims, and the certificate's ConfigMap may be yet to come.
    - {name: state, emptyDir: {}}
    - {name: cloudvision-ca, emptyDir: {}}
    {{- range include "otelcol-cloudvision.usersVolumes" . | fromYamlArray }}
    - {{ ternary (dict "name" .name "emptyDir" dict) . (hasKey . "persistentVolumeClaim") | toJson }}
    {{- end }}
{{- end }}
