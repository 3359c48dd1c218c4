# What the cluster has before the rollout.
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: source
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  api: source.toolkit.fluxcd.io/*
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: helm
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  api: helm.toolkit.fluxcd.io/*
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: kustomize
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  api: kustomize.toolkit.fluxcd.io/*
---
apiVersion: v1
kind: Namespace
metadata:
  name: flux-system
  annotations:
    config.kubernetes.io/local-config: "true"
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: flux-system
  namespace: flux-system
  annotations:
    config.kubernetes.io/local-config: "true"
