apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: front
  namespace: default
  annotations:
    config.kubernetes.io/path: apps.yaml
spec:
  source: {path: front}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: back
  namespace: default
  annotations:
    config.kubernetes.io/path: apps.yaml
spec:
  source: {path: back}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: routes
  namespace: default
  annotations:
    config.kubernetes.io/path: front/all.yaml
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: default
  annotations:
    config.kubernetes.io/path: front/all.yaml
spec:
  template:
    spec:
      containers: []
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: default
  annotations:
    config.kubernetes.io/path: back/all.yaml
spec:
  template:
    spec:
      volumes: [{configMap: {name: routes}}]
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: api
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: Deployment, name: web}
  resource: {apiVersion: apps/v1, kind: Deployment, name: api}
