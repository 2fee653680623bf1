# A whole farm with one pool of workers, which run on any node and derive their
# hardware class from it. docs/kubernetes.md says how to deploy it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - control
  - worker
