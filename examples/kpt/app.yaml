apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: storefront
  namespace: giantswarm
  labels:
    app-operator.giantswarm.io/version: 0.0.0
spec:
  catalog: shop
  name: storefront
  version: 1.4.2
  namespace: shop
  kubeConfig:
    inCluster: true
  userConfig:
    configMap:
      name: storefront-values
      namespace: giantswarm
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: storefront-values
  namespace: giantswarm
data:
  values: |
    replicas: 3 # one for each zone
    image:
      repository: registry.example.com/shop/storefront
      tag: 1.4.2
