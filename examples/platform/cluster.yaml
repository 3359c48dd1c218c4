apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: flux-sources
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  api: source.toolkit.fluxcd.io/*
