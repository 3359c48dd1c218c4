apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: site
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: Kptfile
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
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: port
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: web/port.yaml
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
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: port
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: api/port.yaml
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
spec:
  pool: addresses
  values:
  - {from: value, to: {kind: Service, name: api, path: spec.loadBalancerIP}}
