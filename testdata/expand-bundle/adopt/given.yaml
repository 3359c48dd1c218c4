apiVersion: application.giantswarm.io/v1alpha1
kind: Chart
metadata:
  name: c1-tools
  namespace: giantswarm
  annotations:
    chart-operator.giantswarm.io/cordon-reason: x
    chart-operator.giantswarm.io/cordon-until: x
