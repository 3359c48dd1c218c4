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
  userConfig:
    configMap:
      name: a
      namespace: giantswarm
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: a
  namespace: giantswarm
data:
  values: |
    replicas: two
    image:
      tag: 1.10
      tags: v2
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
  values:
    host: a
    image: null
