# AMD EPYC nodes. Each core has two threads, so 8 CPUs are 4 whole cores.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../../../base/worker
nameSuffix: -epyc
labels:
  - pairs:
      gcfarm/hardware: epyc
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
              gcfarm/hardware: epyc
              kubernetes.io/arch: amd64
            containers:
              - name: worker
                env:
                  - {name: GCFARM_HARDWARE, value: epyc}
                resources:
                  requests: {cpu: "8"}
                  limits: {cpu: "8"}
