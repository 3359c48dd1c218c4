apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: web
  namespace: apps
spec:
  interval: 5m
  releaseName: web
  targetNamespace: apps
  chartRef:
    kind: OCIRepository
    name: web
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata:
  name: web
  namespace: apps
spec:
  interval: 5m
  url: oci://registry.example/web
  ref:
    tag: 1.0.0
