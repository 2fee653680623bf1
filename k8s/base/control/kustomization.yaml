# Everything but the workers.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gcfarm
labels:
  - pairs:
      app.kubernetes.io/part-of: gcfarm
    includeSelectors: true
resources:
  - namespace.yaml
  - secret.yaml
  - nats.yaml
  - coordinator.yaml
  - network-policy.yaml
configMapGenerator:
  - name: nats
    files:
      - nats.conf
      - cluster.conf
