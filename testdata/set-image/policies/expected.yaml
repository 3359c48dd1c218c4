apiVersion: v1
kind: Pod
metadata: {name: shop}
spec:
  containers:
  - image: ghcr.io/acme/shop:1.10@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa # {"$imagepolicy": "flux:shop"}
  - image: redis:7.4 # {"$imagepolicy": "flux:redis"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop}
spec:
  chart:
    spec:
      version: 2.0.0 # {"$imagepolicy": "flux:${cluster}-dns:tag"}
  values:
    image:
      repository: ghcr.io/acme/shop # {"$imagepolicy": "flux:shop:name"}
      tag: "1.10" #{"$imagepolicy":"flux:shop:tag"}
      digest: "sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa" # {"$imagepolicy": "flux:shop:digest"}
    notes: |
      tag: v1 # {"$imagepolicy": "flux:shop:tag"}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata: {name: dns}
spec:
  version: '2.0.0' # {"$imagepolicy": "flux:${cluster}-dns"}
