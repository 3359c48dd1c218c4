apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: web, namespace: shop}
spec: {interval: 5m, url: "oci://registry.example.com/charts/web", ref: {tag: 1.0.0}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: web
  namespace: shop
spec:
  interval: 5m
  chartRef: {kind: OCIRepository, name: web}
  valuesFrom:
    # The team's own.
    - kind: ConfigMap
      name: web-values
  values:
    image:
      registry: docker.example.com # until the mirror is ready
      tag: "1.10"
