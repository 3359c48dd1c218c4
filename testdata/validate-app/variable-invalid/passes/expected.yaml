apiVersion: v1
kind: ConfigMap
metadata:
  name: login
data:
  settings: |
    region = ${region}
    client = $${client.id}
