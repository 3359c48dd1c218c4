apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: fleet
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: Kptfile
info:
  readinessGates:
  - conditionType: krmfn.dev/requirement.hosted
  - conditionType: krmfn.dev/requirement.peer
  - conditionType: krmfn.dev/requirement.served
status:
  conditions:
  - type: krmfn.dev/requirement.hosted
    status: "False"
    reason: NoProvider
    message: nothing in view provides the capability prometheus; Provision monitoring in package fleet (cluster east) would not do; add it or a Provision for it. If the cluster has it, add a copy as local-config
  - type: krmfn.dev/requirement.peer
    status: "True"
    reason: Provided
    message: the capability mesh is provided by Provision west in package fleet
  - type: krmfn.dev/requirement.served
    status: "True"
    reason: Provided
    message: the capability prometheus is provided by Provision monitoring in package fleet
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: mesh-east
  namespace: default
spec:
  kubeConfig: {secretRef: {name: east-kubeconfig}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: mesh-west
  namespace: default
spec:
  kubeConfig: {secretRef: {name: west-kubeconfig}}
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: east
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: mesh
  for: {kind: HelmRelease, name: mesh-east}
  cluster: east
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: west
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: mesh
  for: {kind: HelmRelease, name: mesh-west}
  cluster: west
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: monitoring
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: prometheus
  cluster: east
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: peer
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: mesh
  relation: clusteredWith
  for: {kind: HelmRelease, name: mesh-east}
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: served
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: prometheus
  for: {kind: HelmRelease, name: mesh-west}
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: hosted
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: prometheus
  relation: hostedOn
  for: {kind: HelmRelease, name: mesh-west}
