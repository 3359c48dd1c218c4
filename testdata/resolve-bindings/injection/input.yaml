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
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: endpoints
  annotations:
    config.kubernetes.io/local-config: "true"
    kpt.dev/config-injection: required
data:
  db: example
  unused: x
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
