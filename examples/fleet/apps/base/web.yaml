apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: web
  namespace: shop
  labels:
    app-operator.giantswarm.io/version: 0.0.0
spec:
  catalog: acme
  name: web
  version: 1.0.0
  namespace: shop
  kubeConfig:
    inCluster: true
  userConfig:
    configMap:
      name: web-values
      namespace: shop
