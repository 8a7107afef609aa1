apiVersion: v1
kind: Service
metadata:
  name: otelcol-cloudvision
  labels:
    app.kubernetes.io/name: otelcol-cloudvision
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: otelcol-cloudvision
  ports:
    - {name: metrics, port: 8888, targetPort: metrics}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: otelcol-cloudvision
  labels:
    app.kubernetes.io/name: otelcol-cloudvision
spec:
  # A second replica would report every job a second time, from a memory of its own. The overlay standby has two that share one.
  replicas: 1
  serviceName: otelcol-cloudvision
  # Otherwise a pod that never gets ready, through a bad setting say, is not replaced when that is mended.
  podManagementPolicy: Parallel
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
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: collector
          image: otelcol-cloudvision:0.2.0
          args:
            - --config=/etc/otelcol/otelcol-config.yaml
            - --config=/etc/otelcol/overrides.yaml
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
            # Change the two together.
            - {name: GOMEMLIMIT, value: 320MiB}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}
          ports:
            - {name: metrics, containerPort: 8888}
            - {name: health, containerPort: 13133}
          # These say whether the pipeline is up. An outage of CloudVision or of the API server fails none of them.
          startupProbe:
            httpGet: {path: /, port: health}
            periodSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /, port: health}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/otelcol, readOnly: true}
            - {name: cloudvision, mountPath: /etc/cloudvision, readOnly: true}
            - {name: state, mountPath: /var/lib/otelcol}
      volumes:
        - name: config
          configMap: {name: otelcol-cloudvision}
        - name: cloudvision
          secret: {secretName: cloudvision, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
