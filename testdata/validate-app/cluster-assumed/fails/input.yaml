apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: c1-web
  namespace: org-acme
spec:
  catalog: charts
  name: web
  namespace: web
  version: 1.0.0
  kubeConfig:
    inCluster: false
    secret:
      name: c2-kubeconfig
      namespace: org-acme
