# Rendered from the chart by deploy/generate. Do not edit.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: interface-discovery
  namespace: "interface-discovery"
  labels:
    app.kubernetes.io/name: interface-discovery
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: interface-discovery
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: interface-discovery
    spec:
      serviceAccountName: interface-discovery
      # The pod's /sys and netlink then show the node's interfaces. The agent opens no port, and so has no probes.
      hostNetwork: true
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
      - operator: Exists
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: "otelcol-cloudvision:0.3.0"
          command: [/interface-discovery]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - {name: GOMEMLIMIT, value: 40MiB}
            # With no CPU limit, Go would size itself for all of a GPU node's cores.
            - {name: GOMAXPROCS, value: "2"}
          resources:
            limits:
              memory: 64Mi
            requests:
              cpu: 5m
              memory: 32Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            # NET_RAW is for listening to LLDP. Without it the agent learns no switch port, and does all else.
            capabilities: {drop: [ALL], add: [NET_RAW]}
