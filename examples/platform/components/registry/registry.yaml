apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata:
  name: registry
  namespace: platform
spec:
  interval: 1h
  url: oci://charts.example.com/registry
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: registry
  namespace: platform
spec:
  interval: 10m
  chartRef:
    kind: OCIRepository
    name: registry
  valuesFrom:
  - {kind: Secret, name: registry-admin}
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: registry
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: registry}
  capability: registry
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: registry-sso
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: registry}
  capability: oidc
