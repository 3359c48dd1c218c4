apiVersion: v1
kind: ConfigMap
metadata:
  name: east
data: {db: db.east.example.com}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: west
data: {db: db.west.example.com}
---
apiVersion: example.com/v1
kind: Team
metadata:
  name: west
spec: {chargeCode: w1}
