apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: vault
  namespace: default
spec:
  valuesFrom: [{kind: Secret, name: tls}]
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: issuer
  namespace: default
spec:
  dependsOn: [{name: vault}]
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: tls
  namespace: default
spec: {secretName: tls}
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: issuer
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: issuer}
  api: cert-manager.io/*
