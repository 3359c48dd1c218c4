# The clusters already have these objects. local-config lets the functions read them,
# and keeps kpt and kustomize from deploying them.
apiVersion: v1
kind: Namespace
metadata:
  name: giantswarm
  annotations:
    config.kubernetes.io/local-config: "true"
---
apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata:
  name: shop
  namespace: giantswarm
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  title: Shop
  description: The shop's charts.
  logoURL: https://example.com/shop.svg
  storage:
    type: oci
    URL: oci://registry.example.com/charts
  repositories:
  - type: oci
    URL: oci://registry.example.com/charts
