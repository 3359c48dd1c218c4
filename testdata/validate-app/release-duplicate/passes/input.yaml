apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: web
  namespace: giantswarm
  labels:
    app-operator.giantswarm.io/version: 0.0.0
  annotations:
    chart-operator.giantswarm.io/cordon-reason: handover
    chart-operator.giantswarm.io/cordon-until: "2999-12-31T00:00:00Z"
spec:
  catalog: charts
  name: web
  namespace: web
  version: 1.0.0
  kubeConfig:
    inCluster: true
---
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
  releaseName: web
  targetNamespace: web
  storageNamespace: web
