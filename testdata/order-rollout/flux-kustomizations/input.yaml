apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: operators
  namespace: default
  annotations:
    config.kubernetes.io/path: sync.yaml
spec:
  path: ./clusters/prod/operators
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: stores
  namespace: default
  annotations:
    config.kubernetes.io/path: sync.yaml
spec:
  path: ./clusters/prod/stores
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: apps
  namespace: default
  annotations:
    config.kubernetes.io/path: sync.yaml
spec:
  path: ./clusters/prod/apps
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: eso
  namespace: default
  annotations:
    config.kubernetes.io/path: operators/eso.yaml
spec:
  interval: 5m
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: eso
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: eso}
  api: external-secrets.io/*
---
apiVersion: external-secrets.io/v1
kind: ClusterSecretStore
metadata:
  name: vault
  annotations:
    config.kubernetes.io/path: stores/vault.yaml
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: webhook
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: eso}
  resource: {apiVersion: apps/v1, kind: Deployment, name: eso-webhook, namespace: default}
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: webhook
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: Kustomization, name: stores}
  resource: {apiVersion: apps/v1, kind: Deployment, name: eso-webhook}
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: stores
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: Kustomization, name: stores}
  capability: stores
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: apps-stores
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: Kustomization, name: apps}
  capability: stores
