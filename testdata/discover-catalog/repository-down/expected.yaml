apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata:
  name: acme
  namespace: default
  labels:
    application.giantswarm.io/catalog-type: stable
spec:
  repositories:
  - type: helm
    URL: file:///mnt/unplugged/charts
---
apiVersion: krmfn.dev/v1alpha1
kind: CatalogStatus
metadata:
  name: acme
  namespace: default
  annotations:
    config.kubernetes.io/local-config: "true"
    krmfn.dev/generated-by: discover-catalog/default
    krmfn.dev/origin: Catalog/default/acme
    krmfn.dev/owned-fields: "{metadata: {annotations: {config.kubernetes.io/local-config}}, spec: {failedRepositories, stale, versions: {db}}}"
spec:
  failedRepositories:
  - file:///mnt/unplugged/charts
  versions:
    db:
    - 1.0.0
  stale: true
---
apiVersion: application.giantswarm.io/v1alpha1
kind: AppCatalogEntry
metadata:
  name: acme-db-1.0.0
  namespace: default
  labels:
    app.kubernetes.io/name: db
    app.kubernetes.io/version: 1.0.0
    application.giantswarm.io/catalog: acme
    application.giantswarm.io/catalog-type: stable
    giantswarm.io/managed-by: app-operator-unique
    latest: "true"
  annotations:
    config.kubernetes.io/local-config: "true"
    krmfn.dev/generated-by: discover-catalog/default
    krmfn.dev/origin: Catalog/default/acme
    krmfn.dev/owned-fields: "{metadata: {labels: {app.kubernetes.io/name, app.kubernetes.io/version, application.giantswarm.io/catalog, application.giantswarm.io/catalog-type, giantswarm.io/managed-by, latest}, annotations: {config.kubernetes.io/local-config}}, spec: {appName, appVersion, version, catalog: {name, namespace}, chart: {apiVersion}, dateCreated, dateUpdated}}"
spec:
  appName: db
  appVersion: ""
  version: 1.0.0
  catalog:
    name: acme
    namespace: default
  chart:
    apiVersion: v2
  dateCreated: "2024-01-04T10:00:00Z"
  dateUpdated: "2024-01-04T10:00:00Z"
---
apiVersion: krmfn.dev/v1alpha1
kind: ChartSchema
metadata:
  name: acme-db-1.0.0
  namespace: default
  annotations:
    config.kubernetes.io/local-config: "true"
    krmfn.dev/generated-by: discover-catalog/default
    krmfn.dev/origin: Catalog/default/acme
    krmfn.dev/owned-fields: "{metadata: {annotations: {config.kubernetes.io/local-config}}, spec: {catalog, chart, version, schema, defaults}}"
spec:
  catalog: acme
  chart: db
  version: 1.0.0
  schema: ""
  defaults: |
    replicas: 1
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: db
  namespace: giantswarm
  labels:
    app-operator.giantswarm.io/version: 0.0.0
spec:
  catalog: acme
  name: db
  namespace: web
  version: 1.0.0
  kubeConfig:
    inCluster: true
