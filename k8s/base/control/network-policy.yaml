# The farm's pods may look up names and reach NATS, and nothing else. So a
# program under test cannot call out, unless another policy lets it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: default
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/part-of: gcfarm
  policyTypes: [Ingress, Egress]
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    - to:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: nats
      ports:
        - port: 4222
        - port: 6222
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nats
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: nats
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/part-of: gcfarm
      ports:
        - port: 4222
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: nats
      ports:
        - port: 6222
---
# Give this label to the namespaces of an ingress controller, of Prometheus and
# of CI jobs. kubectl port-forward needs no policy.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: coordinator
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: coordinator
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              gcfarm/client: "true"
      ports:
        - port: 8080
