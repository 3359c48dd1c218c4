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
  - kind: ConfigMap
    name: a
  - kind: Secret
    name: login
  values:
    image:
      tag: 2
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: a
  namespace: apps
data:
  values.yaml: |
    replicas: two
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
