apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: web
  namespace: apps
spec:
  interval: 5m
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
    tag: latest
    digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
