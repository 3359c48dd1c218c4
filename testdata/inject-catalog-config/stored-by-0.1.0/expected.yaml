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
  labels:
    application.giantswarm.io/catalog: acme
  annotations:
    krmfn.dev/injected: "{site: {catalog: [ConfigMap/giantswarm-acme-catalog-d140b0/values]}}"
spec:
  interval: 5m
  chartRef: {kind: OCIRepository, name: web}
  valuesFrom:
    - kind: ConfigMap
      name: giantswarm-acme-catalog-d140b0
      valuesKey: values
    # The team's own.
    - kind: ConfigMap
      name: web-values
  values:
    image:
      tag: "1.10"
      registry: docker.example.com # until the mirror is ready
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: giantswarm-acme-catalog-d140b0
  namespace: shop
  labels:
    reconcile.fluxcd.io/watch: Enabled
  annotations:
    krmfn.dev/source-digest: c60d4edb911c
    krmfn.dev/generated-by: inject-catalog-config/site
    krmfn.dev/origin: ConfigMap/giantswarm/acme-catalog
    krmfn.dev/owned-fields: "{metadata: {labels: {reconcile.fluxcd.io/watch}, annotations: {krmfn.dev/source-digest}}, data: {values}}"
data:
  values: |
    image:
      registry: registry.example.com
    controller:
      replicas: 1
