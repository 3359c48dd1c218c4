apiVersion: bitnami.com/v1alpha1
kind: SealedSecret
metadata:
  name: sealed
  namespace: shop
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: externalsecrets.external-secrets.io
spec: {group: external-secrets.io, names: {kind: ExternalSecret}, versions: [{name: v1, served: true}, {name: v1beta1, served: false}]}
