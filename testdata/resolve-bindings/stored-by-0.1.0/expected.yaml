apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: db
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: postgres
  version: ">=15 <17"
  for: {kind: HelmRelease, name: shop}
  values:
  - from: host
    to: {kind: ConfigMap, name: web, path: data.DB_HOST}
  - from: port
    to: {kind: ConfigMap, name: web, path: data.DB_PORT}
  - from: port
    to: {helmValue: db.port}
  - from: host
    to: {kind: Application, name: reports, helmValue: db.host}
  - from: password
    to: {kind: Secret, name: web, path: data.password}
  - from: port
    to:
      kind: Deployment
      name: web
      patch:
      - {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: DB_PORT, value: $(value)}}
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: class
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  resource: {apiVersion: storage.k8s.io/v1, kind: StorageClass}
  for: {kind: HelmRelease, name: shop}
  values:
  - {from: metadata.name, to: {helmValue: storageClass}}
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: orders-db
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: postgres
  version: 15.4.0
  values: {host: db.orders.svc, port: 5432}
  valuesFrom:
    password: {kind: Secret, name: db-user, path: data.password}
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: legacy-db
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: postgres
  version: 12.1.0
---
apiVersion: v1
kind: Secret
metadata:
  name: db-user
stringData:
  password: example
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: web
data:
  DB_HOST: db.orders.svc # replaced at render time
  DB_PORT: "5432"
---
apiVersion: v1
kind: Secret
metadata:
  name: web
data:
  password: ZXhhbXBsZQ==
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: shop
  namespace: default
spec:
  interval: 5m
  values:
    db:
      port: 5432
    storageClass: fast
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: reports
  namespace: default
spec:
  source:
    helm:
      values: |
        # one is enough
        replicas: 1
        db:
          host: db.orders.svc
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    krmfn.dev/bound: |
      - spec.template.spec.containers[name=web].env: {added: [{name: DB_PORT, value: "5432"}]}
spec:
  template:
    spec:
      containers:
      - name: web
        env:
        - {name: MODE, value: live}
        - name: DB_PORT
          value: "5432"
