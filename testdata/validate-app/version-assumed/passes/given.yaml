apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata:
  name: cluster
  namespace: default
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: a
  namespace: giantswarm
data:
  values: ""
