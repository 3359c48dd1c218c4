apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: web
  namespace: giantswarm
  labels:
    app-operator.giantswarm.io/version: 0.0.0
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  catalog: shop
  name: web
  version: 1.0.0
  namespace: shop
  kubeConfig:
    inCluster: true
  userConfig:
    configMap:
      name: web-values
      namespace: giantswarm
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: web-values
  namespace: giantswarm
data:
  values: |
    image:
      repository: registry.example.com/shop/web
      tag: v1.4
