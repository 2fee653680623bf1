# A small farm for kind, minikube or Docker Desktop: one NATS server and one
# worker with one CPU. It is for trying gcfarm; its figures will be noisy.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gcfarm
resources:
  - ../../base
replicas:
  - {name: nats, count: 1}
  - {name: worker, count: 1}
configMapGenerator:
  - name: nats
    behavior: merge
    literals:
      - "cluster.conf=# A single server."
patches:
  - path: small.yaml
