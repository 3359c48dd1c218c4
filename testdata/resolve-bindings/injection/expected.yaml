apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: site
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: Kptfile
status:
  conditions:
  - {type: config.injection.Team.owner, status: "True", reason: ConfigInjected, message: injected resource "payments" from cluster}
  - type: config.injection.ConfigMap.endpoints
    status: "True"
    reason: ConfigInjected
    message: injected resource "west" (resolve-bindings)
  - type: config.injection.Network.network
    status: "False"
    reason: NoResourceSelected
    message: no example.com/v1 Network in view was selected to fill it; add one, or name the right one in the option injectors (resolve-bindings)
  - type: config.injection.Scale.scale
    status: "False"
    reason: NoResourceSelected
    message: no example.com/v1 Scale in view was selected to fill it; it keeps its defaults (resolve-bindings)
info:
  readinessGates:
  - conditionType: config.injection.ConfigMap.endpoints
  - conditionType: config.injection.Network.network
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: endpoints
  annotations:
    config.kubernetes.io/local-config: "true"
    kpt.dev/config-injection: required
    kpt.dev/injected-resource: west
    krmfn.dev/bound: |
      - data: {set: {db: db.west.example.com}, was: {db: example, unused: x}}
      - metadata.annotations["kpt.dev/injected-resource"]: {set: west}
data:
  db: db.west.example.com
---
apiVersion: example.com/v1
kind: Scale
metadata:
  name: scale
  annotations:
    config.kubernetes.io/local-config: "true"
    kpt.dev/config-injection: optional
spec:
  replicas: 1
---
apiVersion: example.com/v1
kind: Network
metadata:
  name: network
  annotations:
    config.kubernetes.io/local-config: "true"
    kpt.dev/config-injection: required
---
apiVersion: example.com/v1
kind: Team
metadata:
  name: owner
  annotations:
    config.kubernetes.io/local-config: "true"
    kpt.dev/config-injection: required
    kpt.dev/injected-resource: payments
spec: {chargeCode: p1}
