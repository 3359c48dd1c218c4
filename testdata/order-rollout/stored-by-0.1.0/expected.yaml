apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: cd
  namespace: default
  annotations:
    krmfn.dev/ordered: |
      - spec.dependsOn: {added: [{name: keycloak}], made: 1}
spec:
  values:
    sso: keycloak # for everyone
    replicas: 2
  dependsOn:
  - name: keycloak
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: keycloak
  namespace: default
spec:
  valuesFrom: [{kind: Secret, name: admin}]
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: portal
  namespace: default
  annotations:
    config.kubernetes.io/local-config: "true"
    krmfn.dev/held-by: portal-keycloak
    krmfn.dev/ordered: |
      - metadata.annotations["config.kubernetes.io/local-config"]: {set: "true"}
      - metadata.annotations["krmfn.dev/held-by"]: {set: portal-keycloak}
spec:
  interval: 5m
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: cd
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: cd}
  capability: cd
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: keycloak
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: keycloak}
  capability: keycloak
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: keycloak-cd
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: keycloak}
  capability: cd
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: cd-keycloak
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: cd}
  capability: keycloak
  bootstrap:
    patch: [{op: remove, path: /spec/values/sso}]
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: admin
  namespace: default
spec: {data: [{secretKey: values.yaml}]}
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: admin
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  resource: {apiVersion: v1, kind: Secret, name: admin}
  bootstrap: {seed: true}
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: portal-keycloak
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: portal}
  capability: keycloak
  manual: Create the portal's client in Keycloak.
