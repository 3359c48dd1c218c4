apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: ci
  namespace: default
  annotations:
    argocd.argoproj.io/sync-wave: "0"
    krmfn.dev/ordered: |
      - metadata.annotations["argocd.argoproj.io/sync-wave"]: {set: "0"}
spec:
  project: default
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: portal
  namespace: default
  annotations:
    argocd.argoproj.io/sync-wave: "20"
    krmfn.dev/ordered: |
      - metadata.annotations["argocd.argoproj.io/sync-wave"]: {set: "20"}
spec:
  project: default
---
apiVersion: batch/v1
kind: Job
metadata:
  name: wait-portal-1-0-b4349fff
  namespace: default
  annotations:
    krmfn.dev/generated-by: order-rollout/default
    krmfn.dev/origin: registry.example.com/portal:1.0
    krmfn.dev/owned-fields: "{spec: {activeDeadlineSeconds, backoffLimit, template: {spec: {restartPolicy, automountServiceAccountToken, securityContext: {runAsNonRoot, runAsUser, seccompProfile: {type}}, containers: [pushed]}}}}"
    argocd.argoproj.io/sync-wave: "10"
    krmfn.dev/ordered: |
      - metadata.annotations["argocd.argoproj.io/sync-wave"]: {set: "10"}
spec:
  activeDeadlineSeconds: 1800
  backoffLimit: 1000
  template:
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: pushed
        image: regclient/regctl:v0.9.0
        args:
        - image
        - digest
        - --
        - registry.example.com/portal:1.0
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
kind: Provision
metadata:
  name: portal-image
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: Application, name: ci}
  image: registry.example.com/portal:1.0
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: image
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  for: {kind: Application, name: portal}
  image: registry.example.com/portal:1.0
