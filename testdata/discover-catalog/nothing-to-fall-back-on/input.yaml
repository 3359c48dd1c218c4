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
