apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: c1-web
  namespace: org-acme
  labels:
    giantswarm.io/cluster: c1
spec:
  catalog: charts
  name: web
  namespace: web
  version: 1.0.0
  kubeConfig:
    inCluster: false
  userConfig:
    secret:
      name: login
      namespace: org-acme
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: web
  namespace: apps
spec:
  interval: 5m
  chart:
    spec:
      chart: web
      version: 1.0.0
      sourceRef:
        kind: HelmRepository
        name: charts
  valuesFrom:
  - kind: ConfigMap
    name: a
  - kind: ConfigMap
    name: b
    optional: true
