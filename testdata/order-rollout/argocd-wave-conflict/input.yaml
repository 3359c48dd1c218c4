apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: db
  namespace: default
  annotations:
    argocd.argoproj.io/sync-wave: "30"
spec:
  project: default
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: api
  namespace: default
spec:
  project: default
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: web
  namespace: default
  annotations:
    argocd.argoproj.io/sync-wave: "20"
spec:
  project: default
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: db
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: Application, name: db}
  capability: db
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: api
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: Application, name: api}
  capability: api
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: api-db
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: Application, name: api}
  capability: db
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: web-api
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: Application, name: web}
  capability: api
