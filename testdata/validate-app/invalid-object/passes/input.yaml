apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: web
  namespace: giantswarm
  labels:
    app-operator.giantswarm.io/version: 0.0.0
spec:
  catalog: charts
  name: web
  namespace: web
  version: 1.0.0
  kubeConfig:
    inCluster: true
  install:
    timeout: 60m
  userConfig: null
  config: {}
  extraConfigs:
  - name: a
    namespace: giantswarm
    priority: 150
  - name: b
    namespace: giantswarm
    priority: ${rank}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata:
  name: charts
  namespace: default
spec:
  title: charts
  description: ""
  logoURL: ""
  storage:
    type: oci
    URL: oci://registry.example/charts
  repositories:
  - type: oci
    URL: oci://registry.example/charts
