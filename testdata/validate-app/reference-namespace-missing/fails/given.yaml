apiVersion: v1
kind: ConfigMap
metadata:
  name: a
  namespace: giantswarm
---
apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata:
  name: charts
  namespace: default
