# kustomize runs these in order. Each is the config of the program that its annotation names.
apiVersion: krmfn.dev/v1alpha1
kind: AppToHelmRelease
metadata:
  name: south
  annotations:
    config.kubernetes.io/function: "exec: {path: app-to-helmrelease}"
spec:
  apps: local
---
apiVersion: krmfn.dev/v1alpha1
kind: InjectCatalogConfig
metadata:
  name: south
  annotations:
    config.kubernetes.io/function: "exec: {path: inject-catalog-config}"
spec:
  layers:
  - name: domain
    values:
      domain: south.example.com
---
apiVersion: krmfn.dev/v1alpha1
kind: ResolveBindings
metadata:
  name: south
  annotations:
    config.kubernetes.io/function: "exec: {path: resolve-bindings}"
---
apiVersion: krmfn.dev/v1alpha1
kind: SetImage
metadata:
  name: south
  annotations:
    config.kubernetes.io/function: "exec: {path: set-image}"
spec:
  name: registry.example.com/shop/web
  newTag: v1.5
---
apiVersion: krmfn.dev/v1alpha1
kind: ValidateApp
metadata:
  name: south
  annotations:
    config.kubernetes.io/function: "exec: {path: validate-app}"
