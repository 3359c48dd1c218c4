apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: hello-world
  namespace: giantswarm
  labels:
    app-operator.giantswarm.io/version: 0.0.0
spec:
  catalog: giantswarm
  name: hello-world
  version: 3.0.0
  namespace: hello
  kubeConfig:
    inCluster: true
