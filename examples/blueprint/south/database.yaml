apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: south-database
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: postgres
  version: 16.4.0
  values:
    host: db.south.internal
