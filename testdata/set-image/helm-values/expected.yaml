apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop, namespace: shop}
spec:
  valuesFrom:
  - {kind: ConfigMap, name: shop-values}
  values:
    image:
      tag: "553640e6"  # overrides the ConfigMap's
  postRenderers:
  - kustomize:
      images:
      - name: ghcr.io/acme/shop
        newName: registry.example.com:5000/shop
        newTag: "553640e6"
      - name: redis
        newTag: "7.4"
      - name: docker.io/library/redis
        newTag: "7.4"
      - name: ghcr.io/acme/typo
        newTag: "2"
---
apiVersion: v1
kind: ConfigMap
metadata: {name: shop-values, namespace: shop}
data:
  values.yaml: |
    # The shop itself
    image:
        registry: registry.example.com:5000
        repository: shop   # no tag here

    cache:
        image: 'redis:7.4'
