apiVersion: v1
kind: ConfigMap
metadata:
  name: workload-info
  namespace: default
data: {ca.crt: PEM of the workload cluster}
