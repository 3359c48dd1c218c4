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
  - conditionType: krmfn.dev/binding.Secret.token
  - conditionType: krmfn.dev/requirement.certificates
  - conditionType: krmfn.dev/requirement.db
  - conditionType: krmfn.dev/requirement.queue
  - conditionType: krmfn.dev/requirement.stand-in
status:
  conditions:
  - type: krmfn.dev/binding.Secret.token
    status: "False"
    reason: Unbound
    message: Secret token is not in view; add it, or name the right one in its annotation krmfn.dev/bind-to
  - type: krmfn.dev/requirement.cache
    status: "False"
    reason: NoProvider
    message: nothing in view provides the capability redis; it is optional
  - type: krmfn.dev/requirement.certificates
    status: "True"
    reason: Provided
    message: the API cert-manager.io/Certificate is provided by CustomResourceDefinition certificates.cert-manager.io
  - type: krmfn.dev/requirement.db
    status: "False"
    reason: NoProvider
    message: nothing in view provides the capability postgres >=15; Provision old-db in package shop (12.1.0) would not do; add it or a Provision for it. If the cluster has it, add a copy as local-config
  - type: krmfn.dev/requirement.queue
    status: "True"
    reason: Provided
    message: the capability kafka >=3 is provided by Provision events in package shop
  - type: krmfn.dev/requirement.stand-in
    status: "False"
    reason: NoProvider
    message: nothing in view provides Secret token; add it or a Provision for it. If the cluster has it, add a copy as local-config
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
