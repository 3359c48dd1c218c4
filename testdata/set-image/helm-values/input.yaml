apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop, namespace: shop}
spec:
  valuesFrom:
  - {kind: ConfigMap, name: shop-values}
  values:
    image:
      tag: v2  # overrides the ConfigMap's
---
apiVersion: v1
kind: ConfigMap
metadata: {name: shop-values, namespace: shop}
data:
  values.yaml: |
    # The shop itself
    image:
        registry: ghcr.io
        repository: acme/shop   # no tag here

    cache:
        image: 'redis:7.2'
