apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata:
  name: acme
spec:
  acme:
    server: https://acme.example.com/directory
    privateKeySecretRef: {name: acme-account}
    solvers:
    - dns01:
        cloudflare:
          apiTokenSecretRef: {name: dns-token, key: token}
