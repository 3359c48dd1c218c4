apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: prod01-ingress
  namespace: org-acme
  labels:
    giantswarm.io/cluster: prod01
  annotations:
    chart-operator.giantswarm.io/cordon-reason: Handed over to Flux by krmfn
    chart-operator.giantswarm.io/cordon-until: "2999-12-31T00:00:00Z"
    kustomize.toolkit.fluxcd.io/prune: disabled
    cli-utils.sigs.k8s.io/on-remove: keep
    argocd.argoproj.io/sync-options: Prune=false
spec:
  catalog: acme
  name: ingress-nginx
  namespace: kube-system
  version: 4.3.4
  kubeConfig:
    inCluster: false
  userConfig:
    configMap:
      name: prod01-ingress-user-values
      namespace: org-acme
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata:
  name: prod01-ingress
  namespace: org-acme
  labels:
    giantswarm.io/cluster: prod01
    application.giantswarm.io/catalog: acme
  annotations:
    kustomize.toolkit.fluxcd.io/prune: disabled
    cli-utils.sigs.k8s.io/on-remove: keep
    argocd.argoproj.io/sync-options: Prune=false
    krmfn.dev/generated-by: app-to-helmrelease/default
    krmfn.dev/origin: App/org-acme/prod01-ingress
spec:
  interval: 5m
  url: oci://registry.example.com/charts/ingress-nginx
  ref:
    tag: 4.3.4
  layerSelector:
    mediaType: application/vnd.cncf.helm.chart.content.v1.tar+gzip
    operation: copy
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: prod01-ingress
  namespace: org-acme
  labels:
    giantswarm.io/cluster: prod01
    application.giantswarm.io/catalog: acme
  annotations:
    krmfn.dev/handover: adopted
    kustomize.toolkit.fluxcd.io/prune: disabled
    cli-utils.sigs.k8s.io/on-remove: keep
    argocd.argoproj.io/sync-options: Prune=false
    krmfn.dev/generated-by: app-to-helmrelease/default
    krmfn.dev/origin: App/org-acme/prod01-ingress
spec:
  interval: 5m
  releaseName: ingress
  targetNamespace: kube-system
  storageNamespace: kube-system
  chartRef:
    kind: OCIRepository
    name: prod01-ingress
  kubeConfig:
    secretRef:
      name: prod01-kubeconfig
  install:
    createNamespace: true
    disableOpenAPIValidation: true
    disableWait: true
  upgrade:
    crds: Skip
    disableOpenAPIValidation: true
    disableWait: true
  maxHistory: 10
  valuesFrom:
  - kind: ConfigMap
    name: giantswarm-acme-catalog-d140b0
    valuesKey: values
  - kind: ConfigMap
    name: prod01-cluster-values
    valuesKey: values
  - kind: ConfigMap
    name: prod01-ingress-user-values
    valuesKey: values
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: giantswarm-acme-catalog-d140b0
  namespace: org-acme
  labels:
    reconcile.fluxcd.io/watch: Enabled
  annotations:
    krmfn.dev/source-digest: c60d4edb911c
    krmfn.dev/generated-by: app-to-helmrelease/default
    krmfn.dev/origin: ConfigMap/giantswarm/acme-catalog
    kustomize.toolkit.fluxcd.io/prune: disabled
    cli-utils.sigs.k8s.io/on-remove: keep
    argocd.argoproj.io/sync-options: Prune=false
data:
  values: |
    image:
      registry: registry.example.com
    controller:
      replicas: 1
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: prod01-ingress-user-values
  namespace: org-acme
  labels:
    reconcile.fluxcd.io/watch: Enabled
data:
  values: |
    controller:
      replicas: 3 # one for each zone
