# A generator: this App is new, so only its Flux objects are wanted.
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: trivy
  namespace: giantswarm
  labels:
    app-operator.giantswarm.io/version: 0.0.0
  annotations:
    krmfn.dev/apps: remove
    config.kubernetes.io/function: |
      container:
        image: localhost/krmfn/app-to-helmrelease:v0.2.0
spec:
  catalog: giantswarm
  name: trivy
  version: 0.14.2
  namespace: security
  kubeConfig:
    inCluster: true
