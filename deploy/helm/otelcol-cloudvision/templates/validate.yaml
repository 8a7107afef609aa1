{{- /* These span several values, of which a schema's error would not say what to do. */ -}}
{{- with .Values.cloudvision }}
  {{- if and .endpoint (not .location) }}
    {{- fail "cloudvision.location must be set, to the name under which CloudVision shows this cluster" }}
  {{- end }}
  {{- if and .endpoint (not .existingSecret) (not .dryRun) }}
    {{- fail "cloudvision.existingSecret must name a Secret with the token, unless cloudvision.dryRun is on" }}
  {{- end }}
  {{- if and (not .endpoint) (or .location .existingSecret .ca .dryRun) }}
    {{- fail "cloudvision.endpoint must be set too; to run without CloudVision, set nothing under cloudvision" }}
  {{- end }}
{{- end }}
{{- if and (gt (int .Values.replicas) 1) (ne (include "otelcol-cloudvision.kind" .) "Deployment") }}
  {{- fail "replicas: 2 needs postgres.existingSecret, and postgres.importVolume off" }}
{{- end }}
{{- if and .Values.postgres.existingSecret (not .Values.postgres.name) }}
  {{- fail "postgres.name must be set, to a name that no other cluster has in this database" }}
{{- end }}
{{- if and .Values.postgres.importVolume (not .Values.postgres.existingSecret) }}
  {{- fail "postgres.importVolume needs postgres.existingSecret" }}
{{- end }}
{{- if and .Values.dashboard.enabled (not .Values.jobMap.enabled) }}
  {{- fail "dashboard.enabled needs jobMap.enabled" }}
{{- end }}
{{- range .Values.extraEnv }}
  {{- if eq .name "GOMEMLIMIT" }}{{ fail "extraEnv must not have GOMEMLIMIT, which follows size or resources.limits.memory" }}{{ end }}
{{- end }}
