apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata:
  name: keycloak
  namespace: platform
spec:
  interval: 1h
  url: oci://charts.example.com/keycloak
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: keycloak
  namespace: platform
spec:
  interval: 10m
  chartRef:
    kind: OCIRepository
    name: keycloak
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: keycloak
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: keycloak}
  capability: oidc
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: keycloak-ingress
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: keycloak}
  capability: ingress
