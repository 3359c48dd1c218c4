apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: shop
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: Kptfile
---
apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: db
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: db/Kptfile
---
apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: web
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: web/Kptfile
---
apiVersion: v1
kind: Namespace
metadata:
  name: db
  annotations:
    config.kubernetes.io/path: db/all.yaml
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
  namespace: db
  annotations:
    config.kubernetes.io/path: db/all.yaml
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: db
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: db/all.yaml
spec:
  capability: postgres
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: web
  namespace: default
  annotations:
    config.kubernetes.io/path: web/all.yaml
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: default
  annotations:
    config.kubernetes.io/depends-on: /namespaces/default/ConfigMap/web
    config.kubernetes.io/path: web/all.yaml
spec:
  template:
    spec:
      volumes: [{configMap: {name: web}}]
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: db
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: web/all.yaml
spec:
  capability: postgres
