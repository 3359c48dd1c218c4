apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: shop
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: Kptfile
---
apiVersion: v1
kind: Namespace
metadata:
  name: example
  annotations:
    config.kubernetes.io/local-config: binding
---
apiVersion: v1
kind: Secret
metadata:
  name: database
  namespace: example
  annotations:
    config.kubernetes.io/local-config: binding
    krmfn.dev/bind-to: orders-db
---
apiVersion: v1
kind: Secret
metadata:
  name: registry
  namespace: example
  annotations:
    config.kubernetes.io/local-config: binding
    krmfn.dev/bind-to: pull
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: runner
  namespace: example
  annotations:
    config.kubernetes.io/local-config: binding
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: example
  annotations:
    config.kubernetes.io/depends-on: /namespaces/example/Secret/database
spec:
  template:
    spec:
      serviceAccountName: runner
      imagePullSecrets:
      - name: registry
      containers:
      - name: database
        envFrom:
        - secretRef:
            name: database # the connection
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: runner
subjects:
- {kind: ServiceAccount, name: runner, namespace: example}
roleRef: {kind: ClusterRole, name: view}
