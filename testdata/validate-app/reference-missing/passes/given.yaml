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
kind: Secret
metadata:
  name: login
  namespace: org-acme
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: a
  namespace: apps
data:
  values.yaml: ""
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
  namespace: apps
spec:
  url: https://charts.example
