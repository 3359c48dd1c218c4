apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: vault
  namespace: platform
spec:
  secretName: vault-tls
  dnsNames: [vault.example.com]
  issuerRef: {kind: ClusterIssuer, name: acme}
