apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: queue.example.com
  labels:
    metadata.appcat.vshn.io/offered: "true"
  annotations:
    argocd.argoproj.io/sync-wave: "-60"
    metadata.appcat.vshn.io/DisplayName: A queue
    metadata.appcat.vshn.io/end-user-docs-url: https://docs.example.com/queue
    metadata.appcat.vshn.io/plans: '{"small": {"note": "For tests", "size": {"cpu": "1", "memory": "1Gi", "enabled": true}, "scheduling": {}}}'
---
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: broken.example.com
  labels:
    metadata.appcat.vshn.io/offered: "true"
  annotations:
    metadata.appcat.vshn.io/plans: '{"small": '
---
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: internal.example.com
  labels:
    metadata.appcat.vshn.io/offered: "false"
