apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: postgres
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: postgres
  version: 16.1.0
  package: {repo: https://git.example.com/blueprints.git, directory: postgres, ref: postgres/v3}
  requires:
  - api: postgresql.cnpg.io/Cluster
  - capability: object-storage
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: cnpg
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  api: postgresql.cnpg.io/*
  package: {repo: https://git.example.com/blueprints.git, directory: cnpg, ref: cnpg/v1}
