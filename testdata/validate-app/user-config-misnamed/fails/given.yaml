apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata:
  name: default
  namespace: default
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: mine
  namespace: giantswarm
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: web-user-values
  namespace: giantswarm
