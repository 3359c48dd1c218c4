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
apiVersion: api.appcat.vshn.io/v1
kind: AppCat
metadata:
  name: queue.example.com
  labels:
    krmfn.dev/aggregated: appcat
  annotations:
    krmfn.dev/generated-by: aggregate-appcat/default
    krmfn.dev/origin: Composition/queue.example.com
    krmfn.dev/owned-fields: "{metadata: {labels: {krmfn.dev/aggregated}}, details: {displayname, endUserDocsUrl}, plans: {small: {note, size: {cpu, memory}}}, status: {compositionName}}"
details:
  displayname: A queue
  endUserDocsUrl: https://docs.example.com/queue
plans:
  small:
    note: For tests
    size:
      cpu: "1"
      memory: 1Gi
status:
  compositionName: queue.example.com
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
apiVersion: api.appcat.vshn.io/v1
kind: AppCat
metadata:
  name: broken.example.com
  labels:
    krmfn.dev/aggregated: appcat
  annotations:
    krmfn.dev/generated-by: aggregate-appcat/default
    krmfn.dev/origin: Composition/broken.example.com
    krmfn.dev/owned-fields: "{metadata: {labels: {krmfn.dev/aggregated}}, status: {compositionName}}"
status:
  compositionName: broken.example.com
---
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: internal.example.com
  labels:
    metadata.appcat.vshn.io/offered: "false"
