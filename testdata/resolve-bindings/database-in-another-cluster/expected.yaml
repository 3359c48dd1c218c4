apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: shop
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: Kptfile
info:
  readinessGates:
  - conditionType: krmfn.dev/requirement.db
status:
  conditions:
  - type: krmfn.dev/requirement.db
    status: "False"
    reason: NoProvider
    message: nothing in view provides the capability postgres in cluster data; Provision scratch-db in package shop would not do; install the package postgres for cluster data
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: db
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: db.yaml
spec:
  capability: postgres
  cluster: data
---
apiVersion: config.porch.kpt.dev/v1alpha1
kind: PackageVariant
metadata:
  name: cnpg-data
  namespace: porch
  annotations:
    krmfn.dev/generated-by: resolve-bindings/default
    krmfn.dev/origin: Provision/cnpg
    krmfn.dev/owned-fields: "{spec: {upstream: {repo, package, revision}, downstream: {repo, package}, deletionPolicy}}"
    config.kubernetes.io/path: packagevariant_cnpg-data.yaml
    config.kubernetes.io/index: "0"
    internal.config.kubernetes.io/path: packagevariant_cnpg-data.yaml
    internal.config.kubernetes.io/index: "0"
spec:
  upstream:
    repo: catalog
    package: cnpg
    revision: 1
  downstream:
    repo: data
    package: cnpg
  deletionPolicy: orphan
---
apiVersion: config.porch.kpt.dev/v1alpha1
kind: PackageVariant
metadata:
  name: postgres-data
  namespace: porch
  annotations:
    krmfn.dev/generated-by: resolve-bindings/default
    krmfn.dev/origin: Provision/postgres
    krmfn.dev/owned-fields: "{spec: {upstream: {repo, package, revision}, downstream: {repo, package}, deletionPolicy}}"
    config.kubernetes.io/path: packagevariant_postgres-data.yaml
    config.kubernetes.io/index: "0"
    internal.config.kubernetes.io/path: packagevariant_postgres-data.yaml
    internal.config.kubernetes.io/index: "0"
spec:
  upstream:
    repo: catalog
    package: postgres
    revision: 3
  downstream:
    repo: data
    package: postgres
  deletionPolicy: orphan
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: scratch-db
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: postgres
