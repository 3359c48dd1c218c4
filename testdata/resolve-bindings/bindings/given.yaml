apiVersion: v1
kind: Namespace
metadata:
  name: team-a
---
apiVersion: v1
kind: Secret
metadata:
  name: orders-db
  namespace: team-a
---
apiVersion: v1
kind: Secret
metadata:
  name: pull
  namespace: team-a
---
apiVersion: v1
kind: Secret
metadata:
  name: pull
  namespace: team-b
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ci
  namespace: team-a
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: builder
  namespace: team-a
