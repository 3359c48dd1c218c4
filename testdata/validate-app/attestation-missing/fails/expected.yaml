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
---
apiVersion: krmfn.dev/v1alpha1
kind: Attestation
metadata:
  name: web
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  chart: web
  results:
  - versions:
    - 1.x
    platformReleases:
    - 31.x
    result: passed
  - versions:
    - 1.0.0
    platformReleases:
    - 31.1.0
    result: failed
