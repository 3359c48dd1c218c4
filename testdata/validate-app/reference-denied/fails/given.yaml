apiVersion: v1
kind: ConfigMap
metadata:
  name: a
  namespace: giantswarm
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: a
  namespace: capi-system
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: a
  namespace: org-acme
---
apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata:
  name: charts
  namespace: default
