# Rendered from the chart by deploy/generate. Do not edit.
apiVersion: v1
kind: Service
metadata:
  name: otelcol-cloudvision
  namespace: "otelcol-cloudvision"
  # The ServiceMonitor selects on the component, as the Operator copies the other labels to Services of its own.
  labels:
    app.kubernetes.io/component: metrics
    app.kubernetes.io/name: otelcol-cloudvision
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: otelcol-cloudvision
  ports:
    - {name: metrics, port: 8888}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: otelcol-cloudvision
  namespace: "otelcol-cloudvision"
  labels:
    app.kubernetes.io/name: otelcol-cloudvision
spec:
  # Without PostgreSQL, a second replica would report every job a second time, from a memory of its own.
  replicas: 1
  serviceName: otelcol-cloudvision
  # Otherwise a pod that never gets ready, through a bad setting say, is not replaced when that is mended.
  podManagementPolicy: Parallel
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: "2Gi"}
  selector:
    matchLabels:
      app.kubernetes.io/name: otelcol-cloudvision
  template:
    metadata:
      labels:
        app.kubernetes.io/name: otelcol-cloudvision
    spec:
      serviceAccountName: otelcol-cloudvision
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
        fsGroup: 65532
      containers:
        - name: collector
          image: "otelcol-cloudvision:0.3.0"
          args:
            - --config=/etc/otelcol/otelcol-config.yaml
            - --config=/etc/otelcol/overrides.yaml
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
          resources:
            limits:
              memory: 1024Mi
            requests:
              cpu: 100m
              memory: 512Mi
          ports:
            - {name: metrics, containerPort: 8888}
            - {name: health, containerPort: 13133}
          # These say whether the pipeline is up. An outage of CloudVision or of the API server fails none of them.
          startupProbe: {httpGet: {path: /, port: health}, periodSeconds: 5, failureThreshold: 60}
          readinessProbe: {httpGet: {path: /, port: health}, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /, port: health}, timeoutSeconds: 5, failureThreshold: 6}
          # `kubectl describe pod` then shows why a start has failed.
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/otelcol, readOnly: true}
            - {name: cloudvision, mountPath: /etc/cloudvision, readOnly: true}
            - {name: state, mountPath: /var/lib/otelcol}
      volumes:
        - {name: config, configMap: {name: otelcol-cloudvision}}
        - {name: cloudvision, secret: {secretName: "cloudvision", defaultMode: 0440}}
