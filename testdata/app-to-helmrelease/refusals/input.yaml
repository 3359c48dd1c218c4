# A patch from an overlay.
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata: {name: partial, namespace: org-acme}
spec: {version: 1.0.0}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata: {name: nowhere, namespace: org-acme}
spec:
  catalog: private
  name: web
  namespace: web
  version: ""
  kubeConfig: {inCluster: false}
  userConfig:
    secret: {name: keys, namespace: vault}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata: {name: number, namespace: giantswarm}
spec: {catalog: giantswarm, name: web, namespace: web, version: 1.10, kubeConfig: {inCluster: true}}
