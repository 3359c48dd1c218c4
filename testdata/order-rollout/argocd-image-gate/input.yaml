apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: ci
  namespace: default
spec:
  project: default
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: portal
  namespace: default
spec:
  project: default
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: portal-image
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: Application, name: ci}
  image: registry.example.com/portal:1.0
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: image
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: Application, name: portal}
  image: registry.example.com/portal:1.0
