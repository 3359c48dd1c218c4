apiVersion: v1
kind: ConfigMap
metadata:
  name: function-input
data:
  adopt: "true"
