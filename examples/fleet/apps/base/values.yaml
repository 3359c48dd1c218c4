apiVersion: v1
kind: ConfigMap
metadata:
  name: web-values
  namespace: shop
data:
  values: |
    port: 8080
    image:
      repository: docker.io/acme/web
      tag: "1.4"
