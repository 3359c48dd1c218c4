apiVersion: v1
kind: ConfigMap
metadata:
  name: c1-cluster-values
  namespace: c1
---
apiVersion: v1
kind: Secret
metadata:
  name: c1-kubeconfig
  namespace: c1
---
apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata:
  name: charts
  namespace: default
