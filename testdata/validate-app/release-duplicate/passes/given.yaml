apiVersion: application.giantswarm.io/v1alpha1
kind: AppCatalogEntry
metadata:
  name: charts-web-1.0.0
  namespace: default
spec:
  appName: web
  version: 1.0.0
  catalog:
    name: charts
    namespace: default
  restrictions:
    clusterSingleton: true
---
apiVersion: application.giantswarm.io/v1alpha1
kind: AppCatalogEntry
metadata:
  name: charts-web-1.0.0
  namespace: giantswarm
spec:
  appName: web
  version: 1.0.0
  catalog:
    name: charts
    namespace: giantswarm
  restrictions:
    clusterSingleton: true
---
apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata:
  name: charts
  namespace: default
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  name: charts
  namespace: giantswarm
spec:
  url: https://charts.example
