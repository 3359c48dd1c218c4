apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: front
  namespace: default
  annotations:
    config.kubernetes.io/path: apps.yaml
    argocd.argoproj.io/sync-wave: "0"
    krmfn.dev/ordered: |
      - metadata.annotations["argocd.argoproj.io/sync-wave"]: {set: "0"}
spec:
  source: {path: front}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: back
  namespace: default
  annotations:
    config.kubernetes.io/path: apps.yaml
    argocd.argoproj.io/sync-wave: "0"
    krmfn.dev/ordered: |
      - metadata.annotations["argocd.argoproj.io/sync-wave"]: {set: "0"}
spec:
  source: {path: back}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: routes
  namespace: default
  annotations:
    config.kubernetes.io/path: front/all.yaml
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: default
  annotations:
    config.kubernetes.io/path: front/all.yaml
    argocd.argoproj.io/sync-wave: "40"
    krmfn.dev/ordered: |
      - metadata.annotations["argocd.argoproj.io/sync-wave"]: {set: "40"}
spec:
  template:
    spec:
      containers: []
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: wait-api-84496013
  namespace: default
  annotations:
    krmfn.dev/generated-by: order-rollout/default
    krmfn.dev/origin: Deployment/default/api
    krmfn.dev/owned-fields: "{}"
    config.kubernetes.io/path: front/serviceaccount_wait-api-84496013.yaml
    config.kubernetes.io/index: "0"
    internal.config.kubernetes.io/path: front/serviceaccount_wait-api-84496013.yaml
    internal.config.kubernetes.io/index: "0"
    argocd.argoproj.io/sync-wave: "30"
    krmfn.dev/ordered: |
      - metadata.annotations["argocd.argoproj.io/sync-wave"]: {set: "30"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: wait-api-84496013
  namespace: default
  annotations:
    krmfn.dev/generated-by: order-rollout/default
    krmfn.dev/origin: Deployment/default/api
    krmfn.dev/owned-fields: "{rules}"
    config.kubernetes.io/path: front/role_wait-api-84496013.yaml
    config.kubernetes.io/index: "0"
    internal.config.kubernetes.io/path: front/role_wait-api-84496013.yaml
    internal.config.kubernetes.io/index: "0"
    argocd.argoproj.io/sync-wave: "30"
    krmfn.dev/ordered: |
      - metadata.annotations["argocd.argoproj.io/sync-wave"]: {set: "30"}
rules:
- apiGroups:
  - apps
  resources:
  - deployments
  resourceNames:
  - api
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: wait-api-84496013
  namespace: default
  annotations:
    krmfn.dev/generated-by: order-rollout/default
    krmfn.dev/origin: Deployment/default/api
    krmfn.dev/owned-fields: "{roleRef: {apiGroup, kind, name}, subjects: [ServiceAccount/default/wait-api-84496013]}"
    config.kubernetes.io/path: front/rolebinding_wait-api-84496013.yaml
    config.kubernetes.io/index: "0"
    internal.config.kubernetes.io/path: front/rolebinding_wait-api-84496013.yaml
    internal.config.kubernetes.io/index: "0"
    argocd.argoproj.io/sync-wave: "30"
    krmfn.dev/ordered: |
      - metadata.annotations["argocd.argoproj.io/sync-wave"]: {set: "30"}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: wait-api-84496013
subjects:
- kind: ServiceAccount
  name: wait-api-84496013
  namespace: default
---
apiVersion: batch/v1
kind: Job
metadata:
  name: wait-api-84496013
  namespace: default
  annotations:
    krmfn.dev/generated-by: order-rollout/default
    krmfn.dev/origin: Deployment/default/api
    krmfn.dev/owned-fields: "{spec: {activeDeadlineSeconds, backoffLimit, template: {spec: {restartPolicy, serviceAccountName, securityContext: {runAsNonRoot, runAsUser, seccompProfile: {type}}, initContainers: [exists], containers: [ready]}}}}"
    config.kubernetes.io/path: front/job_wait-api-84496013.yaml
    config.kubernetes.io/index: "0"
    internal.config.kubernetes.io/path: front/job_wait-api-84496013.yaml
    internal.config.kubernetes.io/index: "0"
    argocd.argoproj.io/sync-wave: "30"
    krmfn.dev/ordered: |
      - metadata.annotations["argocd.argoproj.io/sync-wave"]: {set: "30"}
spec:
  activeDeadlineSeconds: 1800
  backoffLimit: 1000
  template:
    spec:
      restartPolicy: OnFailure
      serviceAccountName: wait-api-84496013
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile:
          type: RuntimeDefault
      initContainers:
      - name: exists
        image: registry.k8s.io/kubectl:v1.34.1
        args:
        - wait
        - --for=create
        - --timeout=1800s
        - --namespace=default
        - --
        - deployments.apps/api
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
          limits:
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
      containers:
      - name: ready
        image: registry.k8s.io/kubectl:v1.34.1
        args:
        - wait
        - --for=condition=Available
        - --timeout=1800s
        - --namespace=default
        - --
        - deployments.apps/api
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
          limits:
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: default
  annotations:
    config.kubernetes.io/path: back/all.yaml
    argocd.argoproj.io/sync-wave: "20"
    krmfn.dev/ordered: |
      - metadata.annotations["argocd.argoproj.io/sync-wave"]: {set: "20"}
spec:
  template:
    spec:
      volumes: [{configMap: {name: routes}}]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: wait-routes-234e8981
  namespace: default
  annotations:
    krmfn.dev/generated-by: order-rollout/default
    krmfn.dev/origin: ConfigMap/default/routes
    krmfn.dev/owned-fields: "{}"
    config.kubernetes.io/path: back/serviceaccount_wait-routes-234e8981.yaml
    config.kubernetes.io/index: "0"
    internal.config.kubernetes.io/path: back/serviceaccount_wait-routes-234e8981.yaml
    internal.config.kubernetes.io/index: "0"
    argocd.argoproj.io/sync-wave: "10"
    krmfn.dev/ordered: |
      - metadata.annotations["argocd.argoproj.io/sync-wave"]: {set: "10"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: wait-routes-234e8981
  namespace: default
  annotations:
    krmfn.dev/generated-by: order-rollout/default
    krmfn.dev/origin: ConfigMap/default/routes
    krmfn.dev/owned-fields: "{rules}"
    config.kubernetes.io/path: back/role_wait-routes-234e8981.yaml
    config.kubernetes.io/index: "0"
    internal.config.kubernetes.io/path: back/role_wait-routes-234e8981.yaml
    internal.config.kubernetes.io/index: "0"
    argocd.argoproj.io/sync-wave: "10"
    krmfn.dev/ordered: |
      - metadata.annotations["argocd.argoproj.io/sync-wave"]: {set: "10"}
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  resourceNames:
  - routes
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: wait-routes-234e8981
  namespace: default
  annotations:
    krmfn.dev/generated-by: order-rollout/default
    krmfn.dev/origin: ConfigMap/default/routes
    krmfn.dev/owned-fields: "{roleRef: {apiGroup, kind, name}, subjects: [ServiceAccount/default/wait-routes-234e8981]}"
    config.kubernetes.io/path: back/rolebinding_wait-routes-234e8981.yaml
    config.kubernetes.io/index: "0"
    internal.config.kubernetes.io/path: back/rolebinding_wait-routes-234e8981.yaml
    internal.config.kubernetes.io/index: "0"
    argocd.argoproj.io/sync-wave: "10"
    krmfn.dev/ordered: |
      - metadata.annotations["argocd.argoproj.io/sync-wave"]: {set: "10"}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: wait-routes-234e8981
subjects:
- kind: ServiceAccount
  name: wait-routes-234e8981
  namespace: default
---
apiVersion: batch/v1
kind: Job
metadata:
  name: wait-routes-234e8981
  namespace: default
  annotations:
    krmfn.dev/generated-by: order-rollout/default
    krmfn.dev/origin: ConfigMap/default/routes
    krmfn.dev/owned-fields: "{spec: {activeDeadlineSeconds, backoffLimit, template: {spec: {restartPolicy, serviceAccountName, securityContext: {runAsNonRoot, runAsUser, seccompProfile: {type}}, containers: [exists]}}}}"
    config.kubernetes.io/path: back/job_wait-routes-234e8981.yaml
    config.kubernetes.io/index: "0"
    internal.config.kubernetes.io/path: back/job_wait-routes-234e8981.yaml
    internal.config.kubernetes.io/index: "0"
    argocd.argoproj.io/sync-wave: "10"
    krmfn.dev/ordered: |
      - metadata.annotations["argocd.argoproj.io/sync-wave"]: {set: "10"}
spec:
  activeDeadlineSeconds: 1800
  backoffLimit: 1000
  template:
    spec:
      restartPolicy: OnFailure
      serviceAccountName: wait-routes-234e8981
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: exists
        image: registry.k8s.io/kubectl:v1.34.1
        args:
        - wait
        - --for=create
        - --timeout=1800s
        - --namespace=default
        - --
        - configmaps/routes
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
          limits:
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: api
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: Deployment, name: web}
  resource: {apiVersion: apps/v1, kind: Deployment, name: api}
