apiVersion: apps/v1
kind: Deployment
metadata:
  name: web # comments and layout stay
  labels:
    app: web
    owner: platform
