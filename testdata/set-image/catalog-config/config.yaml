apiVersion: fn.kpt.dev/v1alpha1
kind: SetImage
metadata:
  name: web
image:
  name: nginx
  newName: bitnami/nginx
  newTag: 1.10
additionalImageFields:
- group: dev.example.com
  version: v1
  kind: Site
  path: spec/manifest/images[]/image
  create: false
