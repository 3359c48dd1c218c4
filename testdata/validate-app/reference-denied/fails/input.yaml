apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: web
  namespace: org-acme
  labels:
    app-operator.giantswarm.io/version: 0.0.0
spec:
  catalog: charts
  name: web
  namespace: org-acme
  version: 1.0.0
  kubeConfig:
    inCluster: true
  config:
    configMap:
      name: a
      namespace: giantswarm
  extraConfigs:
  - name: a
    namespace: capi-system
