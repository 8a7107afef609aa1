apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata:
  name: otelcol-cloudvision
spec:
  mode: statefulset
  # A second replica would report every job a second time, from a memory of its own.
  replicas: 1
  image: otelcol-cloudvision:0.2.0
  # Otherwise the Operator rewrites the configuration for its own version of the Collector.
  upgradeStrategy: none
  # The Operator makes no RBAC for components that it does not know.
  serviceAccount: otelcol-cloudvision
  nodeSelector:
    kubernetes.io/os: linux
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    seccompProfile: {type: RuntimeDefault}
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}
  env:
    - name: CV_ENDPOINT
      valueFrom:
        secretKeyRef: {name: cloudvision, key: endpoint}
    - name: CV_LOCATION
      valueFrom:
        secretKeyRef: {name: cloudvision, key: location}
    - {name: CV_TOKEN_FILE, value: /etc/cloudvision/token}
    - {name: STORAGE_DIR, value: /var/lib/otelcol}
    # The rest of the memory limit is for the binary and the mapped state files: see docs/performance.md.
    # Change the two together. The Operator's own value is the whole limit.
    - {name: GOMEMLIMIT, value: 320MiB}
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 512Mi}
  # The Operator points the probes at health_check.
  startupProbe: {periodSeconds: 5, failureThreshold: 60}
  readinessProbe: {timeoutSeconds: 5}
  livenessProbe: {timeoutSeconds: 5, failureThreshold: 6}
  volumeMounts:
    - {name: cloudvision, mountPath: /etc/cloudvision, readOnly: true}
    - {name: state, mountPath: /var/lib/otelcol}
  volumes:
    - name: cloudvision
      secret: {secretName: cloudvision, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
  # `make generate` writes the rest from otelcol-config.yaml, which explains each setting.
  config:
    extensions:
      file_storage:
        directory: ${env:STORAGE_DIR:-/var/lib/otelcol}
        create_directory: true
        fsync: true
      health_check:
        endpoint: ${env:LISTEN_HOST:-0.0.0.0}:13133
      fabric_api:
        endpoint: localhost:8900
    receivers:
      k8s_job:
        auth_type: serviceAccount
        namespaces: []
        group_by: top_owner
        other_workloads: true
      node_state:
        auth_type: serviceAccount
        source: discovery
        interface_type: all
    processors:
      lifecycle:
        stability_delay: 10s
        max_wait: 60s
        pending_timeout: 10m
        idle_timeout: 5m
        storage: file_storage
    exporters:
      cloudvision:
        endpoint: ${env:CV_ENDPOINT}
        token: ${env:CV_TOKEN:-}
        token_file: ${env:CV_TOKEN_FILE:-}
        location: ${env:CV_LOCATION}
        allocation: auto
        storage: file_storage
      job_history:
        directory: ${env:STORAGE_DIR:-/var/lib/otelcol}
        retention: 720h
        max_size_mib: 1024
    service:
      extensions: [file_storage, health_check, fabric_api]
      pipelines:
        logs:
          receivers: [k8s_job, node_state]
          processors: [lifecycle]
          exporters: [cloudvision, job_history]
      telemetry:
        metrics:
          readers:
            - pull:
                exporter:
                  prometheus:
                    host: ${env:LISTEN_HOST:-0.0.0.0}
                    port: 8888
                    without_scope_info: true
                    without_type_suffix: true
                    without_units: true
