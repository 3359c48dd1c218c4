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
    - {kind: ConfigMap, name: web}
    - {kind: ConfigMap, name: web-pins, valuesKey: size, targetPath: size}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: web
  namespace: apps
data:
  values.yaml: "size: 1000000"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: web-pins
  namespace: apps
  annotations:
    krmfn.dev/integer-pins: "true"
data:
  size: "1000000"
