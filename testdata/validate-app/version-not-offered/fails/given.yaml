apiVersion: krmfn.dev/v1alpha1
kind: CatalogStatus
metadata:
  name: charts
  namespace: apps
spec:
  versions:
    web:
    - 0.9.0
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  name: charts
  namespace: apps
spec:
  url: https://charts.example
