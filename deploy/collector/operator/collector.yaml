# Rendered from the chart by deploy/generate. Do not edit.
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata:
  name: otelcol-cloudvision
  namespace: "otelcol-cloudvision"
  # The Operator copies these to the pods.
  labels:
    app.kubernetes.io/name: otelcol-cloudvision
    fabric-jobs/collector: otelcol-cloudvision
spec:
  mode: statefulset
  # Without PostgreSQL, a second replica would report every job a second time, from a memory of its own.
  replicas: 1
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: "2Gi"}
  image: "otelcol-cloudvision:0.3.0"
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
    seccompProfile: {type: RuntimeDefault}
    fsGroup: 65532
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}
  # These say whether the pipeline is up. An outage of CloudVision or of the API server fails none of them.
  startupProbe: {periodSeconds: 5, failureThreshold: 60}
  readinessProbe: {timeoutSeconds: 5}
  livenessProbe: {timeoutSeconds: 5, failureThreshold: 6}
  resources:
    limits:
      memory: 1024Mi
    requests:
      cpu: 100m
      memory: 512Mi
  env:
    # The rest of the memory limit is for the binary and the mapped state files. Change the two together.
    - {name: GOMEMLIMIT, value: 640MiB}
    - name: CV_ENDPOINT
      valueFrom:
        secretKeyRef: {name: cloudvision, key: endpoint}
    - name: CV_LOCATION
      valueFrom:
        secretKeyRef: {name: cloudvision, key: location}
    - {name: CV_TOKEN_FILE, value: "/etc/cloudvision/token"}
    - {name: STORAGE_DIR, value: /var/lib/otelcol}
  volumeMounts:
    - {name: cloudvision, mountPath: /etc/cloudvision, readOnly: true}
    - {name: state, mountPath: /var/lib/otelcol}
  volumes:
    - {name: cloudvision, secret: {secretName: "cloudvision", defaultMode: 0440}}
  config:
    exporters:
      cloudvision:
        allocation: auto
        endpoint: ${env:CV_ENDPOINT}
        location: ${env:CV_LOCATION}
        storage: file_storage
        token: ${env:CV_TOKEN:-}
        token_file: ${env:CV_TOKEN_FILE:-}
      job_history:
        directory: ${env:STORAGE_DIR:-/var/lib/otelcol}
        max_health_size_mib: 128
        max_size_mib: 1024
        retention: 720h
    extensions:
      fabric_api:
        endpoint: localhost:8900
      file_storage:
        create_directory: true
        directory: ${env:STORAGE_DIR:-/var/lib/otelcol}
        fsync: true
      health_check:
        endpoint: ${env:LISTEN_HOST:-0.0.0.0}:13133
    processors:
      lifecycle:
        idle_timeout: 5m
        max_wait: 60s
        pending_timeout: 10m
        stability_delay: 10s
        storage: file_storage
    receivers:
      k8s_job:
        auth_type: serviceAccount
        group_by: top_owner
        namespaces: []
        other_workloads: true
      node_state:
        auth_type: serviceAccount
        interface_type: all
        port_health: true
        source: discovery
    service:
      extensions:
      - file_storage
      - health_check
      - fabric_api
      pipelines:
        logs:
          exporters:
          - cloudvision
          - job_history
          processors:
          - lifecycle
          receivers:
          - k8s_job
          - node_state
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
