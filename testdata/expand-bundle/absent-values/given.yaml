apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata:
  name: acme
  namespace: default
spec:
  title: ""
  description: ""
  logoURL: ""
  storage:
    type: helm
    URL: oci://registry.invalid/charts
