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
          image: gcfarm-shop:latest
          env:
            - {name: GCFARM_PROGRAMS, value: /srv/shop/programs.yaml}
          # The load generator takes the cores that a trial leaves, so a pod
          # needs a whole core more than the sweep's largest CPU count.
          resources:
            requests: {cpu: "4", memory: 4Gi}
            limits: {cpu: "4", memory: 4Gi}
