apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata:
  name: external-secrets
  namespace: platform
spec:
  interval: 1h
  url: oci://charts.example.com/external-secrets
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: external-secrets
  namespace: platform
spec:
  interval: 10m
  chartRef:
    kind: OCIRepository
    name: external-secrets
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: external-secrets
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: external-secrets}
  api: external-secrets.io/*
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: external-secrets-managed
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: external-secrets}
  capability: gitops
  relation: managedBy
