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
    krmfn.dev/injected: "{site: {catalog: [ConfigMap/giantswarm-acme-catalog-d140b0/values], layers: [ConfigMap/values-site-region/values, ConfigMap/values-site-registry/values], displaced: [{path: [image, registry], value: docker.example.com, text: \"registry: docker.example.com # until the mirror is ready\\n\"}]}}"
spec:
  interval: 5m
  chartRef: {kind: OCIRepository, name: web}
  valuesFrom:
    - kind: ConfigMap
      name: giantswarm-acme-catalog-d140b0
      valuesKey: values
    - kind: ConfigMap
      name: values-site-region
      valuesKey: values
    # The team's own.
    - kind: ConfigMap
      name: web-values
    - kind: ConfigMap
      name: values-site-registry
      valuesKey: values
  values:
    image:
      tag: "1.10"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: values-site-region
  namespace: shop
  labels:
    reconcile.fluxcd.io/watch: Enabled
  annotations:
    krmfn.dev/generated-by: inject-catalog-config/site
    krmfn.dev/origin: layer/region
    krmfn.dev/owned-fields: "{metadata: {labels: {reconcile.fluxcd.io/watch}}, data: {values}}"
data:
  values: |
    region: eu-west
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: values-site-registry
  namespace: shop
  labels:
    reconcile.fluxcd.io/watch: Enabled
  annotations:
    krmfn.dev/generated-by: inject-catalog-config/site
    krmfn.dev/origin: layer/registry
    krmfn.dev/owned-fields: "{metadata: {labels: {reconcile.fluxcd.io/watch}}, data: {values}}"
data:
  values: |
    image:
      registry: mirror.example.com # air-gapped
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
