apiVersion: krmfn.dev/v1alpha1
kind: SetImage
spec:
  policies:
    flux:shop: ghcr.io/acme/shop:1.10@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
    flux:${cluster}-dns: ghcr.io/acme/charts/dns:2.0.0
    flux:gone: ghcr.io/acme/gone:1
  images:
  - {name: redis, newTag: "7.4"}
