# A farm whose workers run a Java service: the shop of examples/shop, in the image
# of the Dockerfile beside this file. docs/how-to/java-service.md says how to use it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gcfarm
resources:
  - ../../base
patches:
  - path: worker.yaml
images:
  - name: gcfarm
    newName: gcfarm # put your registry in front
    newTag: latest
  - name: gcfarm-shop
    newName: gcfarm-shop # put your registry in front
    newTag: latest
