apiVersion: krmfn.dev/v1alpha1
kind: OrderRollout
metadata:
  name: default
spec:
  phase: final
