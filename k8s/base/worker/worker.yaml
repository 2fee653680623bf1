apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  replicas: 2
  # An update never has two builds measuring at once, and needs no spare cores.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: worker
    spec:
      serviceAccountName: gcfarm
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      tolerations:
        - {key: gcfarm/dedicated, operator: Exists, effect: NoSchedule}
      # Workers on one node have their own cores, but share its caches and memory bus.
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: worker
      containers:
        - name: worker
          image: gcfarm:latest
          imagePullPolicy: IfNotPresent
          args: [worker]
          env:
            - {name: GCFARM_NATS, value: "nats://nats:4222"}
            - {name: GCFARM_LOG_FORMAT, value: json}
            - name: GCFARM_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: GCFARM_NATS_TOKEN
              valueFrom:
                secretKeyRef: {name: gcfarm, key: nats-token}
          # Equal requests and limits in whole CPUs: only to such a Guaranteed
          # pod does the kubelet's static CPU manager give exclusive cores.
          resources:
            requests: {cpu: "4", memory: 8Gi}
            limits: {cpu: "4", memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 4Gi}
