apiVersion: v1
kind: ConfigMap
metadata:
  name: c1-cluster-values
  namespace: org-acme
---
apiVersion: v1
kind: Secret
metadata:
  name: c1-kubeconfig
  namespace: org-acme
---
apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata:
  name: charts
  namespace: default
