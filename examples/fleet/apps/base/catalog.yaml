apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata:
  name: acme
  namespace: default
spec:
  title: Acme
  description: Our own charts
  logoURL: http://127.0.0.1:8879/logo.png
  storage:
    type: helm
    URL: http://127.0.0.1:8879/
  repositories:
  - type: helm
    URL: http://127.0.0.1:8879/
