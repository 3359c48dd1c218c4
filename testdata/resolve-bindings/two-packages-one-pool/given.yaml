apiVersion: v1
kind: Service
metadata:
  name: legacy
spec:
  ports:
  - port: 80
    nodePort: 30001
  loadBalancerIP: 192.0.2.1
