apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nats
  namespace: gcfarm
spec:
  template:
    spec:
      containers:
        - name: nats
          resources:
            requests: {cpu: 20m, memory: 64Mi}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: coordinator
  namespace: gcfarm
spec:
  template:
    spec:
      containers:
        - name: coordinator
          env:
            - {name: GCFARM_NATS_REPLICAS, value: "1"}
          resources:
            requests: {cpu: 20m, memory: 128Mi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
  namespace: gcfarm
spec:
  template:
    spec:
      containers:
        - name: worker
          env:
            - {name: GCFARM_HARDWARE, value: laptop}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {cpu: "1", memory: 1Gi}
