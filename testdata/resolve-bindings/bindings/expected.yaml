apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: shop
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: Kptfile
info:
  readinessGates:
  - conditionType: krmfn.dev/binding.Namespace.example
  - conditionType: krmfn.dev/binding.Secret.database
  - conditionType: krmfn.dev/binding.Secret.registry
  - conditionType: krmfn.dev/binding.ServiceAccount.runner
status:
  conditions:
  - type: krmfn.dev/binding.Namespace.example
    status: "True"
    reason: Bound
    message: bound to Namespace team-a
  - type: krmfn.dev/binding.Secret.database
    status: "True"
    reason: Bound
    message: bound to Secret team-a/orders-db
  - type: krmfn.dev/binding.Secret.registry
    status: "True"
    reason: Bound
    message: bound to Secret team-a/pull
  - type: krmfn.dev/binding.ServiceAccount.runner
    status: "True"
    reason: Bound
    message: bound to ServiceAccount team-a/ci
---
apiVersion: v1
kind: Namespace
metadata:
  name: example
  annotations:
    config.kubernetes.io/local-config: binding
    krmfn.dev/bind-to: team-a
---
apiVersion: v1
kind: Secret
metadata:
  name: database
  namespace: team-a
  annotations:
    config.kubernetes.io/local-config: binding
    krmfn.dev/bind-to: orders-db
    krmfn.dev/bound: |
      - metadata.namespace: {set: team-a, was: example}
---
apiVersion: v1
kind: Secret
metadata:
  name: registry
  namespace: team-a
  annotations:
    config.kubernetes.io/local-config: binding
    krmfn.dev/bind-to: pull
    krmfn.dev/bound: |
      - metadata.namespace: {set: team-a, was: example}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: runner
  namespace: team-a
  annotations:
    config.kubernetes.io/local-config: binding
    krmfn.dev/bound: |
      - metadata.namespace: {set: team-a, was: example}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: team-a
  annotations:
    config.kubernetes.io/depends-on: /namespaces/team-a/Secret/orders-db
    krmfn.dev/bound: |
      - metadata.namespace: {set: team-a, was: example}
      - metadata.annotations["config.kubernetes.io/depends-on"]: {set: /namespaces/team-a/Secret/database, was: /namespaces/example/Secret/database}
      - spec.template.spec.serviceAccountName: {set: ci, was: runner}
      - spec.template.spec.imagePullSecrets[0].name: {set: pull, was: registry}
      - spec.template.spec.containers[0].envFrom[0].secretRef.name: {set: orders-db, was: database}
      - metadata.annotations["config.kubernetes.io/depends-on"]: {set: /namespaces/team-a/Secret/orders-db, was: /namespaces/team-a/Secret/database}
spec:
  template:
    spec:
      serviceAccountName: ci
      imagePullSecrets:
      - name: pull
      containers:
      - name: database
        envFrom:
        - secretRef:
            name: orders-db # the connection
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: runner
  annotations:
    krmfn.dev/bound: |
      - subjects[0].namespace: {set: team-a, was: example}
      - subjects[0].name: {set: ci, was: runner}
subjects:
- {kind: ServiceAccount, name: ci, namespace: team-a}
roleRef: {kind: ClusterRole, name: view}
