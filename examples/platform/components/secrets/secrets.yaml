apiVersion: external-secrets.io/v1
kind: ClusterSecretStore
metadata:
  name: vault
spec:
  provider:
    vault: {server: https://vault.example.com, path: secret}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: dns-token
  namespace: platform
spec:
  secretStoreRef: {kind: ClusterSecretStore, name: vault}
  data:
  - secretKey: token
    remoteRef: {key: dns-token, property: token}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: argocd-sso
  namespace: platform
spec:
  secretStoreRef: {kind: ClusterSecretStore, name: vault}
  data:
  - secretKey: values.yaml
    remoteRef: {key: argocd-sso, property: values.yaml}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: registry-admin
  namespace: platform
spec:
  secretStoreRef: {kind: ClusterSecretStore, name: vault}
  data:
  - secretKey: values.yaml
    remoteRef: {key: registry-admin, property: values.yaml}
