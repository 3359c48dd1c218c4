apiVersion: example.com/v1
kind: RequireOwner
metadata:
  name: owners
spec:
  default: platform
