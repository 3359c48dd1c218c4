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
    status: "True"
    reason: Provided
    message: the capability postgres in cluster data is provided by Provision orders-db
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: db
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: postgres
  cluster: data
  values:
  - {from: host, to: {kind: ConfigMap, name: web, path: data.DB_HOST}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: web
data:
  DB_HOST: orders.data.example.com
