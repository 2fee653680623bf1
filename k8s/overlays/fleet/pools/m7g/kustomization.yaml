# AWS Graviton3 nodes. Each CPU is a whole core.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../../../base/worker
nameSuffix: -m7g
labels:
  - pairs:
      gcfarm/hardware: m7g
    includeSelectors: true
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: worker
        namespace: gcfarm
      spec:
        replicas: 2
        template:
          spec:
            nodeSelector:
              gcfarm/hardware: m7g
              kubernetes.io/arch: arm64
            containers:
              - name: worker
                env:
                  - {name: GCFARM_HARDWARE, value: m7g}
                resources:
                  requests: {cpu: "4"}
                  limits: {cpu: "4"}
