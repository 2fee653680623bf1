# Empty on purpose, so that no farm runs with a token from a repository. No pod
# starts until it has these keys, and applying this file again keeps them:
#
#   token         for the dashboard and the API
#   nats-token    for the coordinator and the workers, at NATS
#   route-token   for the NATS servers, at each other
apiVersion: v1
kind: Secret
metadata:
  name: gcfarm
type: Opaque
