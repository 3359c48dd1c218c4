apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: shop
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: Kptfile
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: db
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: db.yaml
spec:
  capability: postgres
  cluster: data
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: scratch-db
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: postgres
