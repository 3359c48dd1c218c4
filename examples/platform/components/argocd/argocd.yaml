apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata:
  name: argocd
  namespace: platform
spec:
  interval: 1h
  url: oci://charts.example.com/argocd
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: argocd
  namespace: platform
spec:
  interval: 10m
  chartRef:
    kind: OCIRepository
    name: argocd
  valuesFrom:
  - {kind: Secret, name: argocd-sso}
  values:
    configs:
      cm:
        # Everyone signs in through Keycloak.
        oidc.config: 'issuer: https://id.example.com'
        admin.enabled: false
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: gitops
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: argocd}
  capability: gitops
