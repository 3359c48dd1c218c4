# Keeps the AppCats and backups of a cluster current. Apply crds.yaml first, set the two images,
# and take the kinds that your cluster lacks out of SOURCES.
apiVersion: v1
kind: Namespace
metadata:
  name: aggregate-appcat
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: aggregate-appcat
  namespace: aggregate-appcat
spec:
  schedule: "*/5 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: 280
      backoffLimit: 0
      template:
        spec:
          serviceAccountName: aggregate-appcat
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            seccompProfile: {type: RuntimeDefault}
          volumes:
          - {name: work, emptyDir: {}}
          # Three steps and not one pipe, so that a failed export can never cause a prune.
          initContainers:
          - name: export
            image: registry.example.com/kubectl:1.34  # any image with kubectl and sh
            command: [sh, -ec, 'kubectl get "$SOURCES" --all-namespaces -o yaml > cluster.yaml']
            env:
            - name: SOURCES
              value: "compositions.apiextensions.crossplane.io,\
                vshnpostgresqls.vshn.appcat.vshn.io,xvshnpostgresqls.vshn.appcat.vshn.io,\
                vshnredis.vshn.appcat.vshn.io,vshnmariadbs.vshn.appcat.vshn.io,\
                vshnkeycloaks.vshn.appcat.vshn.io,xvshnkeycloaks.vshn.appcat.vshn.io,\
                vshnnextclouds.vshn.appcat.vshn.io,xvshnnextclouds.vshn.appcat.vshn.io,\
                snapshots.k8up.io,sgbackups.stackgres.io,backups.postgresql.cnpg.io"
            workingDir: /work
            volumeMounts: &work
            - {name: work, mountPath: /work}
            securityContext: &restricted
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities: {drop: [ALL]}
          - name: aggregate
            image: registry.example.com/krmfn/aggregate-appcat:v0.2.0
            command:
            - sh
            - -ec
            - |
              PATH=/opt/krmfn/bin:$PATH
              aggregate-appcat --only-generated < cluster.yaml > generated.yaml
            workingDir: /work
            volumeMounts: *work
            securityContext: *restricted
          containers:
          - name: apply
            image: registry.example.com/kubectl:1.34
            command:
            - sh
            - -ec
            - |
              ours=krmfn.dev/aggregated=appcat
              backups=vshnpostgresbackups,vshnredisbackups,vshnmariadbbackups
              backups=$backups,vshnkeycloakbackups,vshnnextcloudbackups
              kubectl apply -f generated.yaml --prune --selector $ours \
                --prune-allowlist api.appcat.vshn.io/v1/AppCat \
                --prune-allowlist api.appcat.vshn.io/v1/VSHNPostgresBackup \
                --prune-allowlist api.appcat.vshn.io/v1/VSHNRedisBackup \
                --prune-allowlist api.appcat.vshn.io/v1/VSHNMariaDBBackup \
                --prune-allowlist api.appcat.vshn.io/v1/VSHNKeycloakBackup \
                --prune-allowlist api.appcat.vshn.io/v1/VSHNNextcloudBackup
              # kubectl prunes only in the namespaces that it applies to, so it misses one whose
              # last backup is gone.
              kubectl get $backups --all-namespaces --selector $ours --no-headers \
                -o custom-columns=:metadata.namespace > namespaces
              for namespace in $(sort -u namespaces); do
                grep -Eqx "  namespace: \"?$namespace\"?" generated.yaml ||
                  kubectl delete $backups --namespace "$namespace" --selector $ours
              done
            workingDir: /work
            volumeMounts: *work
            securityContext: *restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: aggregate-appcat
  namespace: aggregate-appcat
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: aggregate-appcat
rules:
- apiGroups: [apiextensions.crossplane.io]
  resources: [compositions]
  verbs: [list]
- apiGroups: [vshn.appcat.vshn.io]
  resources: [vshnpostgresqls, xvshnpostgresqls, vshnredis, vshnmariadbs,
    vshnkeycloaks, xvshnkeycloaks, vshnnextclouds, xvshnnextclouds]
  verbs: [list]
- apiGroups: [k8up.io]
  resources: [snapshots]
  verbs: [list]
- apiGroups: [stackgres.io]
  resources: [sgbackups]
  verbs: [list]
- apiGroups: [postgresql.cnpg.io]
  resources: [backups]
  verbs: [list]
- apiGroups: [api.appcat.vshn.io]
  resources: [appcats, vshnpostgresbackups, vshnredisbackups, vshnmariadbbackups,
    vshnkeycloakbackups, vshnnextcloudbackups]
  verbs: [get, list, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: aggregate-appcat
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: aggregate-appcat}
subjects:
- {kind: ServiceAccount, name: aggregate-appcat, namespace: aggregate-appcat}
