# One pool of workers. An overlay uses it once for each hardware class.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gcfarm
labels:
  - pairs:
      app.kubernetes.io/part-of: gcfarm
    includeSelectors: true
resources:
  - worker.yaml
