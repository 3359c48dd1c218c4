apiVersion: v1
kind: ConfigMap
metadata:
  name: c1-cluster-values
  namespace: org-acme
---
apiVersion: v1
kind: Secret
metadata:
  name: c1-kubeconfig
  namespace: org-acme
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: c2-cluster-values
  namespace: org-acme
---
apiVersion: v1
kind: Secret
metadata:
  name: c2-kubeconfig
  namespace: org-acme
---
apiVersion: application.giantswarm.io/v1alpha1
kind: AppCatalogEntry
metadata:
  name: charts-web-1.0.0
  namespace: default
spec:
  appName: web
  version: 1.0.0
  catalog:
    name: charts
    namespace: default
  restrictions:
    clusterSingleton: true
---
apiVersion: application.giantswarm.io/v1alpha1
kind: AppCatalogEntry
metadata:
  name: charts-web-1.0.0
  namespace: org-acme
spec:
  appName: web
  version: 1.0.0
  catalog:
    name: charts
    namespace: org-acme
  restrictions:
    clusterSingleton: true
---
apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata:
  name: charts
  namespace: default
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  name: charts
  namespace: org-acme
spec:
  url: https://charts.example
