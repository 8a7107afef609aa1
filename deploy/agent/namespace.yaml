# Rendered from the chart by deploy/generate. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: "interface-discovery"
  labels:
    app.kubernetes.io/name: interface-discovery
    # No lower level allows the host network or NET_RAW. In all else the agent meets the restricted level.
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/warn: privileged
