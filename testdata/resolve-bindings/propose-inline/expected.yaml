apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: shop
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: Kptfile
info:
  readinessGates:
  - conditionType: krmfn.dev/implicit
  - conditionType: krmfn.dev/requirement.jobs
status:
  conditions:
  - type: krmfn.dev/implicit
    status: "True"
    reason: Provided
    message: all that its objects refer to is provided
  - type: krmfn.dev/requirement.jobs
    status: "True"
    reason: Provided
    message: Namespace jobs is provided by Namespace jobs in package shop
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: web
  namespace: shop
  annotations:
    config.kubernetes.io/path: web.yaml
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  annotations:
    krmfn.dev/generated-by: resolve-bindings/default
    krmfn.dev/origin: ConfigMap/shop/web
    config.kubernetes.io/path: namespace_shop.yaml
    config.kubernetes.io/index: "0"
    internal.config.kubernetes.io/path: namespace_shop.yaml
    internal.config.kubernetes.io/index: "0"
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: jobs
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: needs.yaml
spec:
  resource: {apiVersion: v1, kind: Namespace, name: jobs}
---
apiVersion: v1
kind: Namespace
metadata:
  name: jobs
  annotations:
    krmfn.dev/generated-by: resolve-bindings/default
    krmfn.dev/origin: Requirement/jobs
    config.kubernetes.io/path: namespace_jobs.yaml
    config.kubernetes.io/index: "0"
    internal.config.kubernetes.io/path: namespace_jobs.yaml
    internal.config.kubernetes.io/index: "0"
