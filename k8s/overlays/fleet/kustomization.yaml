# One pool of workers for each hardware class. To add a class, copy a folder of
# pools/ and list it here.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base/control
  - pools/epyc
  - pools/m7g
images:
  - name: gcfarm
    newName: gcfarm # put your registry in front
    newTag: latest
