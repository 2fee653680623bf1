apiVersion: v1
kind: Namespace
metadata:
  name: gcfarm
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
# No part of the farm calls the Kubernetes API.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gcfarm
automountServiceAccountToken: false
