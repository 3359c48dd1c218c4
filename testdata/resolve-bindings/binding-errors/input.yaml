apiVersion: v1
kind: Namespace
metadata:
  name: example
  annotations:
    config.kubernetes.io/local-config: binding
---
apiVersion: v1
kind: Secret
metadata:
  name: token
  namespace: default
  annotations:
    config.kubernetes.io/local-config: binding
    krmfn.dev/bind-to: team-a/token
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: default
spec:
  template:
    spec:
      imagePullSecrets: [{name: token}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: site
  annotations:
    kpt.dev/config-injection: always
---
apiVersion: v1
kind: Secret
metadata:
  name: keys
  annotations:
    kpt.dev/config-injection: required
