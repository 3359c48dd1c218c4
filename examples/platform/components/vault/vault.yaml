apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata:
  name: vault
  namespace: platform
spec:
  interval: 1h
  url: oci://charts.example.com/vault
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: vault
  namespace: platform
spec:
  interval: 10m
  chartRef:
    kind: OCIRepository
    name: vault
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: vault
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: vault}
  capability: vault
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: vault-ingress
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: vault}
  capability: ingress
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: vault-tls
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: vault}
  resource: {apiVersion: v1, kind: Secret, name: vault-tls}
  timing: eventually
