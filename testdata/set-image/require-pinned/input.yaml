apiVersion: v1
kind: Pod
metadata: {name: shop}
spec:
  containers:
  - image: redis
  - image: nginx:latest
  - image: localhost:5000/shop
  - image: shop:latest@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
  - image: shop:${moving}
  - image: shop:${unknown}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop}
spec:
  valuesFrom:
  - {kind: Secret, name: elsewhere}
  values:
    image: {repository: acme/shop, tag: ""}
    proxy:
      image: {repository: acme/proxy, tag: latest}
