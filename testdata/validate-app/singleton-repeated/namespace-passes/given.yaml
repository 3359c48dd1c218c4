apiVersion: application.giantswarm.io/v1alpha1
kind: AppCatalogEntry
metadata:
  name: charts-web-1.0.0
  namespace: apps
spec:
  appName: web
  version: 1.0.0
  catalog:
    name: charts
    namespace: apps
  restrictions:
    namespaceSingleton: true
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  name: charts
  namespace: apps
spec:
  url: https://charts.example
