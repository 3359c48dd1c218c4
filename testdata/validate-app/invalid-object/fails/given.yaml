apiVersion: v1
kind: ConfigMap
metadata:
  name: a
  namespace: giantswarm
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: b
  namespace: giantswarm
