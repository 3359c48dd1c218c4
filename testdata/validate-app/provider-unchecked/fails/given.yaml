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
    compatibleProviders:
    - aws
---
apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata:
  name: charts
  namespace: default
