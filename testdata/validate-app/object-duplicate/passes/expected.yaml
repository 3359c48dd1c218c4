apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: shop
  annotations: {internal.config.kubernetes.io/path: Kptfile}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: values
  namespace: shop
  annotations: {internal.config.kubernetes.io/path: old.yaml}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: other
  namespace: shop
  annotations: {internal.config.kubernetes.io/path: new.yaml}
