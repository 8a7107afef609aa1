{{- if and (include "otelcol-cloudvision.agent.enabled" .) .Values.openshift.enabled }}
# OpenShift's own constraints allow NET_RAW on the host network only to privileged pods.
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata: {{- include "otelcol-cloudvision.agent.clusterMetadata" . | nindent 2 }}
allowHostNetwork: true
allowedCapabilities: [{{ if .Values.agent.lldp }}NET_RAW{{ end }}]
requiredDropCapabilities: [ALL]
defaultAddCapabilities: []
allowHostDirVolumePlugin: false
allowHostIPC: false
allowHostPID: false
allowHostPorts: false
allowPrivilegeEscalation: false
allowPrivilegedContainer: false
readOnlyRootFilesystem: true
runAsUser: {type: MustRunAsRange}
seLinuxContext: {type: MustRunAs}
fsGroup: {type: MustRunAs}
supplementalGroups: {type: MustRunAs}
seccompProfiles: [runtime/default]
# These are for the account's token.
volumes: [configMap, downwardAPI, projected, secret]
priority: 0
{{- end }}
