# What the management cluster has, and git does not.
apiVersion: application.giantswarm.io/v1alpha1
kind: Catalog
metadata:
  name: acme
  namespace: giantswarm
spec:
  title: Acme
  description: Acme's charts
  logoURL: https://charts.example.com/logo.png
  storage:
    type: oci
    URL: oci://registry.example.com/charts/
  repositories:
  - type: oci
    URL: oci://registry.example.com/charts/
  config:
    configMap:
      name: acme-catalog
      namespace: giantswarm
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: acme-catalog
  namespace: giantswarm
data:
  values: |
    image:
      registry: registry.example.com
    controller:
      replicas: 1
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: prod01-cluster-values
  namespace: org-acme
data:
  values: |
    baseDomain: prod01.example.com
---
apiVersion: v1
kind: Secret
metadata:
  name: prod01-kubeconfig
  namespace: org-acme
  annotations:
    krmfn.dev/redacted: "true"
data:
  value: ""
