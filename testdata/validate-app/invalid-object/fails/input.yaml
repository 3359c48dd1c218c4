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
  namespace: Web
  version: 1.5
  kubeConfig:
    inCluster: true
  install:
    timeout: 1h
  extraConfigs:
  - name: a
    namespace: giantswarm
    priority: 151
  - name: a
    namespace: giantswarm
  - name: b
    namespace: giantswarm
    kind: Secret
---
apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata:
  name: charts
  namespace: default
spec:
  description: ""
  logoURL: ""
  storage:
    type: oci
    URL: oci://registry.example/charts
  repositories: []
