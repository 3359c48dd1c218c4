apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: prod01-ingress
  namespace: org-acme
  labels:
    giantswarm.io/cluster: prod01
spec:
  catalog: acme
  name: ingress-nginx
  namespace: kube-system
  version: 4.3.4
  kubeConfig:
    inCluster: false
  userConfig:
    configMap:
      name: prod01-ingress-user-values
      namespace: org-acme
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: prod01-ingress-user-values
  namespace: org-acme
data:
  values: |
    controller:
      replicas: 3 # one for each zone
