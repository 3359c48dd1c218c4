apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: web
  namespace: apps
spec:
  interval: 5m
  chart:
    spec:
      chart: web
      version: 1.0.0
      sourceRef:
        kind: HelmRepository
        name: charts
  valuesFrom:
  - kind: Secret
    name: login
---
apiVersion: v1
kind: Secret
metadata:
  name: login
  namespace: apps
stringData:
  values.yaml: ENC[AES256_GCM,data:AAAA]
sops:
  mac: ENC[AES256_GCM,data:AAAA]
