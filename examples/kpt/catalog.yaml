# The cluster already has this. local-config lets the functions read it, and keeps it undeployed.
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
