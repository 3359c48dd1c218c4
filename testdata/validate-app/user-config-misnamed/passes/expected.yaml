apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: c1-web
  namespace: giantswarm
  labels:
    app-operator.giantswarm.io/version: 0.0.0
    giantswarm.io/cluster: c1
spec:
  catalog: default
  name: web
  namespace: web
  version: 1.0.0
  kubeConfig:
    inCluster: true
  userConfig:
    configMap:
      name: web-user-values
      namespace: giantswarm
