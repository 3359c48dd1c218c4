apiVersion: krmfn.dev/v1alpha1
kind: OrderRollout
metadata:
  name: rollout
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  engine: flux
  phase: bootstrap
  completed: []
