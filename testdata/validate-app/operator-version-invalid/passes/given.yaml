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
kind: App
metadata:
  name: chart-operator
  namespace: c1
  labels:
    app-operator.giantswarm.io/version: 7.0.0
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  catalog: charts
  name: chart-operator
  namespace: web
  version: 1.0.0
  kubeConfig:
    inCluster: false
---
apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata:
  name: charts
  namespace: default
