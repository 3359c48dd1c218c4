apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: shop
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: Kptfile
info:
  readinessGates:
  - conditionType: krmfn.dev/requirement.db
status:
  conditions:
  - type: krmfn.dev/requirement.db
    status: "False"
    reason: NoProvider
    message: nothing in view provides the capability postgres 16; install the package postgres
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: db
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: postgres
  version: "16"
