apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: certificates.cert-manager.io
spec: {group: cert-manager.io, names: {kind: Certificate}}
