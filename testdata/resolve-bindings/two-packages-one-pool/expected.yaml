apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: site
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: Kptfile
info:
  readinessGates:
  - conditionType: krmfn.dev/subpackages
status:
  conditions:
  - type: krmfn.dev/subpackages
    status: "True"
    reason: Met
    message: the needs of all subpackages are met
---
apiVersion: krmfn.dev/v1alpha1
kind: Pool
metadata:
  name: node-ports
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  range: {from: 30000, to: 30002}
---
apiVersion: krmfn.dev/v1alpha1
kind: Pool
metadata:
  name: addresses
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  cidr: 192.0.2.0/30
---
apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: web
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: web/Kptfile
    krmfn.dev/from-parent: |
      krmfn.dev/requirement.port .. f3519c695adb
info:
  readinessGates:
  - conditionType: krmfn.dev/requirement.port
status:
  conditions:
  - type: krmfn.dev/requirement.port
    status: "True"
    reason: Allocated
    message: 30000 from the pool node-ports
---
apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    config.kubernetes.io/path: web/service.yaml
spec:
  ports:
  - port: 80
    nodePort: 30000
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: port
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: web/port.yaml
    krmfn.dev/allocated: "30000"
spec:
  pool: node-ports
  values:
  - {from: value, to: {kind: Service, name: web, path: 'spec.ports[0].nodePort'}}
---
apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: api
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: api/Kptfile
    krmfn.dev/from-parent: |
      krmfn.dev/requirement.address .. b3a5db01621d
      krmfn.dev/requirement.port .. 630adcec9b46
info:
  readinessGates:
  - conditionType: krmfn.dev/requirement.address
  - conditionType: krmfn.dev/requirement.port
status:
  conditions:
  - type: krmfn.dev/requirement.address
    status: "True"
    reason: Allocated
    message: 192.0.2.2 from the pool addresses
  - type: krmfn.dev/requirement.port
    status: "True"
    reason: Allocated
    message: 30002 from the pool node-ports
---
apiVersion: v1
kind: Service
metadata:
  name: api
  annotations:
    config.kubernetes.io/path: api/service.yaml
spec:
  ports:
  - port: 80
    nodePort: 30002
  loadBalancerIP: 192.0.2.2
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: port
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: api/port.yaml
    krmfn.dev/allocated: "30002"
spec:
  pool: node-ports
  values:
  - {from: value, to: {kind: Service, name: api, path: 'spec.ports[0].nodePort'}}
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: address
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: api/address.yaml
    krmfn.dev/allocated: 192.0.2.2
spec:
  pool: addresses
  values:
  - {from: value, to: {kind: Service, name: api, path: spec.loadBalancerIP}}
