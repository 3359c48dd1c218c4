apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: c1-tools
  namespace: org-acme
  labels:
    app-operator.giantswarm.io/version: 0.0.0
  annotations:
    chart-operator.giantswarm.io/cordon-reason: Handed over to Flux by krmfn
    chart-operator.giantswarm.io/cordon-until: "2999-12-31T00:00:00Z"
    kustomize.toolkit.fluxcd.io/prune: disabled
    cli-utils.sigs.k8s.io/on-remove: keep
    argocd.argoproj.io/sync-options: Prune=false
    krmfn.dev/skip: "true"
    krmfn.dev/expanded: 1.0.0
spec:
  catalog: acme
  name: tools-bundle
  version: 1.0.0
  namespace: org-acme
  kubeConfig:
    inCluster: true
  userConfig:
    configMap:
      name: c1-tools-config
      namespace: org-acme
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: c1-dns
  namespace: org-acme
  labels:
    giantswarm.io/managed-by: c1-tools
    krmfn.dev/bundle: c1-tools
    giantswarm.io/cluster: c1
  annotations:
    kustomize.toolkit.fluxcd.io/prune: disabled
    cli-utils.sigs.k8s.io/on-remove: keep
    argocd.argoproj.io/sync-options: Prune=false
    krmfn.dev/generated-by: expand-bundle/default
    krmfn.dev/origin: App/org-acme/c1-tools
spec:
  catalog: acme
  name: dns
  version: 1.2.3
  namespace: kube-system
  kubeConfig:
    inCluster: false
    secret:
      name: c1-kubeconfig
      namespace: org-acme
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: c1-tools-config
  namespace: org-acme
data:
  values: |
    clusterID: c1
    apps:
      logs: null
