apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: shop
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: Kptfile
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: web
  namespace: shop
  annotations:
    config.kubernetes.io/path: web.yaml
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
