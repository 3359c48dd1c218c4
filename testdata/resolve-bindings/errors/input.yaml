apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: ambiguous
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: postgres
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: picked
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: postgres
  provider: b
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: a
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: postgres
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: b
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: postgres
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: unmet
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: redis
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: typo
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capabilty: redis
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: range
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: redis
  version: fifteen
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: number
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: redis
  version: 7.10
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: owner
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: redis
  for: {kind: HelmRelease, name: absent}
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: leak
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  resource: {apiVersion: v1, kind: Secret, name: db}
  values:
  - {from: data.password, to: {kind: ConfigMap, name: web, path: data.PASSWORD}}
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: first
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  resource: {apiVersion: v1, kind: Secret, name: db}
  values:
  - {from: metadata.name, to: {kind: ConfigMap, name: web, path: data.NAME}}
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: second
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  resource: {apiVersion: v1, kind: ConfigMap, name: web}
  values:
  - {from: metadata.name, to: {kind: ConfigMap, name: web, path: data.NAME}}
---
apiVersion: v1
kind: Secret
metadata:
  name: db
stringData: {password: example}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: web
---
apiVersion: krmfn.dev/v1alpha1
kind: Pool
metadata:
  name: vlans
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  values: [100]
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: one
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  pool: vlans
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: two
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  pool: vlans
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: moved
  annotations:
    config.kubernetes.io/local-config: "true"
    krmfn.dev/allocated: "7"
spec:
  pool: vlans
