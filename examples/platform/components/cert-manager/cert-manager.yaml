apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata:
  name: cert-manager
  namespace: platform
spec:
  interval: 1h
  url: oci://charts.example.com/cert-manager
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: cert-manager
  namespace: platform
spec:
  interval: 10m
  chartRef:
    kind: OCIRepository
    name: cert-manager
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: cert-manager
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: cert-manager}
  api: cert-manager.io/*
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: cert-manager-managed
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: cert-manager}
  capability: gitops
  relation: managedBy
