apiVersion: krmfn.dev/v1alpha1
kind: ChartSchema
metadata:
  name: web
spec:
  catalog: charts
  chart: web
  version: 1.0.0
  schema: "{\"properties\": {\"ingress\": {\"properties\": {\"enabled\": {}}}}}"
  defaults: |
    replicaCount: 1
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  name: charts
  namespace: apps
spec:
  url: https://charts.example
