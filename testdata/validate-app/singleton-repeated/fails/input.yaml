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
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: c1-second
  namespace: org-acme
  labels:
    giantswarm.io/cluster: c1
spec:
  catalog: charts
  name: web
  namespace: other
  version: 1.0.0
  kubeConfig:
    inCluster: false
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: web
  namespace: org-acme
spec:
  interval: 5m
  chart:
    spec:
      chart: web
      version: 1.0.0
      sourceRef:
        kind: HelmRepository
        name: charts
  kubeConfig:
    secretRef:
      name: c1-kubeconfig
