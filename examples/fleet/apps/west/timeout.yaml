apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: web
  namespace: shop
spec:
  upgrade:
    timeout: 15m # west pulls its images over a slow link
