apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: database
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: web}
  capability: postgres
  version: ">=15"
  values:
  - from: host
    to: {helmValue: database.host}
