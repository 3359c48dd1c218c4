apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
  namespace: default
  annotations:
    config.kubernetes.io/path: cm.yaml
    krmfn.dev/ordered: |
      - data["resource.customizations.health.argoproj.io_Application"]: {set: "local seen = obj.status and obj.status.health or {}\nreturn {status = seen.status or \"Progressing\", message = seen.message or \"\"}\n"}
data:
  url: https://cd.example.com
  resource.customizations.health.argoproj.io_Application: |
    local seen = obj.status and obj.status.health or {}
    return {status = seen.status or "Progressing", message = seen.message or ""}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: operators
  namespace: default
  annotations:
    config.kubernetes.io/path: apps.yaml
    argocd.argoproj.io/sync-wave: "-10"
    krmfn.dev/ordered: |
      - metadata.annotations["argocd.argoproj.io/sync-wave"]: {set: "-10"}
spec:
  source: {path: operators}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: stores
  namespace: default
  annotations:
    argocd.argoproj.io/sync-wave: "0"
    config.kubernetes.io/path: apps.yaml
spec:
  source: {path: stores}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: apps
  namespace: default
  annotations:
    config.kubernetes.io/path: apps.yaml
    argocd.argoproj.io/sync-wave: "10"
    krmfn.dev/ordered: |
      - metadata.annotations["argocd.argoproj.io/sync-wave"]: {set: "10"}
spec:
  source: {path: apps}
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
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: db
  namespace: default
  annotations:
    config.kubernetes.io/path: apps/web.yaml
spec: {secretStoreRef: {kind: ClusterSecretStore, name: vault}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: default
  annotations:
    config.kubernetes.io/path: apps/web.yaml
    argocd.argoproj.io/sync-wave: "10"
    krmfn.dev/ordered: |
      - metadata.annotations["argocd.argoproj.io/sync-wave"]: {set: "10"}
spec:
  template:
    spec:
      imagePullSecrets: [{name: db}]
