# Argo CD signs in through Keycloak, which Argo CD deploys. The first generation has a password.
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: argocd-sso
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: argocd}
  capability: oidc
  bootstrap:
    patch:
    - {op: remove, path: /spec/valuesFrom}
    - {op: remove, path: /spec/values/configs/cm/oidc.config}
    - {op: replace, path: /spec/values/configs/cm/admin.enabled, value: true}
---
# The issuer's token is kept in Vault, whose certificate comes from the issuer.
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: dns-token
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: ClusterIssuer, name: acme}
  resource: {apiVersion: v1, kind: Secret, name: dns-token, namespace: platform}
  bootstrap:
    seed: true
---
# A new Vault is sealed and empty.
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: unseal
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: ClusterSecretStore, name: vault}
  capability: vault
  manual: Initialise and unseal Vault, then load the secrets.
---
# Keycloak's image is kept in the registry, which signs in through Keycloak.
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: keycloak-image
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: keycloak}
  capability: registry
  manual: Load Keycloak's image onto the nodes.
