apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: web
  namespace: giantswarm
  labels:
    app-operator.giantswarm.io/version: 0.0.0
  annotations:
    chart-operator.giantswarm.io/app-namespace: giantswarm
spec:
  catalog: charts
  name: web
  namespace: web
  version: 1.0.0
  kubeConfig:
    inCluster: true
