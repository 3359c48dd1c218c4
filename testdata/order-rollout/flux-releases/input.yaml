apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: db
  namespace: data
spec:
  interval: 5m
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: cache
  namespace: default
spec:
  install: {disableWait: true}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: api
  namespace: default
spec:
  dependsOn:
  - name: cache # by hand
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: web
  namespace: default
spec:
  interval: 5m
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
  namespace: default
spec:
  template:
    spec:
      containers: []
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: db
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: db}
  capability: db
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: api
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: api}
  capability: api
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: cache
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: cache}
  capability: cache
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: api-db
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: api}
  capability: db
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: web-api
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: web}
  capability: api
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: web-db
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: web}
  capability: db
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: web-cache
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: HelmRelease, name: web}
  capability: cache
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: worker-db
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: Deployment, name: worker}
  capability: db
