apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: c1-tools
  namespace: org-acme
  labels:
    app-operator.giantswarm.io/version: 0.0.0
spec:
  catalog: acme
  name: tools-bundle
  version: 1.0.0
  namespace: org-acme
  kubeConfig:
    inCluster: true
  userConfig:
    configMap:
      name: c1-tools-config
      namespace: org-acme
