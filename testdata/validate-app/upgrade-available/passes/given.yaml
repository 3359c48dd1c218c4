apiVersion: krmfn.dev/v1alpha1
kind: CatalogStatus
metadata:
  name: charts
  namespace: apps
spec:
  versions:
    web:
    - 1.0.0
    - 1.0.1
    - 1.2.0
    - 2.0.0
    - 3.0.0-rc.1
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  name: charts
  namespace: apps
spec:
  url: https://charts.example
