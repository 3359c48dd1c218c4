apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata:
  name: ingress
  namespace: platform
spec:
  interval: 1h
  url: oci://charts.example.com/ingress
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: ingress
  namespace: platform
spec:
  interval: 10m
  chartRef:
    kind: OCIRepository
    name: ingress
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: ingress
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: ingress}
  capability: ingress
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: ingress-managed
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: ingress}
  capability: gitops
  relation: managedBy
