apiVersion: v1
kind: ConfigMap
data:
  mirrors: |
    - {from: docker.io, to: mirror.example.com/hub}
    - {from: ghcr.io, to: mirror.example.com/ghcr}
    - {from: ghcr.io/acme, to: ghcr.io/acme/mirror}
    - {from: quay.io, to: mirror.example.com/quay}
