apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: web
  namespace: giantswarm
spec:
  interval: 5m
  chart:
    spec:
      chart: web
      version: 1.0.0
      sourceRef:
        kind: HelmRepository
        name: charts
  dependsOn:
  - name: db
  - name: dns
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: db
  namespace: giantswarm
  labels:
    app-operator.giantswarm.io/version: 0.0.0
  annotations:
    app-operator.giantswarm.io/depends-on: vault
spec:
  catalog: charts
  name: web
  namespace: web
  version: 1.0.0
  kubeConfig:
    inCluster: true
