apiVersion: v1
kind: ConfigMap
data:
  requirePinned: tag
  name: redis
  newTag: "7.4"
  vars: "{moving: latest}"
