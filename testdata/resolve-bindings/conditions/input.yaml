apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: shop
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: Kptfile
info:
  readinessGates:
  - conditionType: example.com/reviewed
  - conditionType: krmfn.dev/requirement.gone
status:
  conditions:
  - {type: krmfn.dev/requirement.gone, status: "False"}
  - {type: example.com/reviewed, status: "True"}
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: db
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: postgres
  version: ">=15"
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: cache
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: redis
  optional: true
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: certificates
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  api: cert-manager.io/Certificate
  timing: eventually
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: queue
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: kafka
  version: ">=3"
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: stand-in
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  resource: {apiVersion: v1, kind: Secret, name: token}
---
apiVersion: v1
kind: Secret
metadata:
  name: token
  annotations:
    config.kubernetes.io/local-config: binding
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: old-db
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: postgres
  version: 12.1.0
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: events
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: kafka
  version: ${kafka_version}
