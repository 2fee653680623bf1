apiVersion: v1
kind: Service
metadata:
  name: coordinator
spec:
  selector:
    app.kubernetes.io/name: coordinator
  ports:
    - {name: http, port: 8080}
---
# The store has a single writer. A StatefulSet never runs two pods of one
# ordinal, not even during an update.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: coordinator
spec:
  serviceName: coordinator
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: coordinator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: coordinator
    spec:
      serviceAccountName: gcfarm
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: coordinator
          image: gcfarm:latest
          imagePullPolicy: IfNotPresent
          args: [serve, --listen, ":8080", --data, /data]
          env:
            - {name: GCFARM_NATS, value: "nats://nats:4222"}
            - {name: GCFARM_NATS_REPLICAS, value: "3"}
            - {name: GCFARM_LOG_FORMAT, value: json}
            - name: GCFARM_TOKEN
              valueFrom:
                secretKeyRef: {name: gcfarm, key: token}
            - name: GCFARM_NATS_TOKEN
              valueFrom:
                secretKeyRef: {name: gcfarm, key: nats-token}
          ports:
            - {name: http, containerPort: 8080}
          # It listens once it has checked the store, and migrated it if need be.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            failureThreshold: 720
          # Not /readyz: while NATS is down or the disk is full, users still need
          # the pages that say so, and submit, delete and the metrics.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 30
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
