apiVersion: config.kubernetes.io/v1
kind: ResourceList
items:
- apiVersion: application.giantswarm.io/v1alpha1
  kind: App
  metadata:
    name: metrics
    namespace: monitoring
    labels:
      app-operator.giantswarm.io/version: 0.0.0
      application.giantswarm.io/team: atlas
    annotations:
      chart-operator.giantswarm.io/force-helm-upgrade: "true"
      krmfn.dev/verify: "{secretRef: cosign-keys}"
      krmfn.dev/wait: "true"
      krmfn.dev/rollback: "true"
      krmfn.dev/drift-detection: warn
      internal.config.kubernetes.io/path: apps/metrics.yaml
      internal.config.kubernetes.io/index: "0"
      config.kubernetes.io/local-config: "true"
  spec:
    catalog: giantswarm
    name: metrics-server
    namespace: monitoring
    version: v2.1.0 # {"$imagepolicy": "monitoring:metrics:tag"}
    kubeConfig: {inCluster: true}
    install: {timeout: 90s}
    uninstall: {timeout: 2m}
    namespaceConfig:
      labels: {pod-security.kubernetes.io/enforce: privileged}
    extraConfigs:
    - {name: metrics-values, namespace: monitoring}
- apiVersion: source.toolkit.fluxcd.io/v1
  kind: OCIRepository
  metadata:
    name: metrics
    namespace: monitoring
    labels:
      application.giantswarm.io/team: atlas
      application.giantswarm.io/catalog: giantswarm
    annotations:
      krmfn.dev/generated-by: app-to-helmrelease/platform
      krmfn.dev/origin: App/monitoring/metrics
      krmfn.dev/owned-fields: "{metadata: {labels: {application.giantswarm.io/team, application.giantswarm.io/catalog}}, spec: {interval, url, ref: {tag}, layerSelector: {mediaType, operation}, verify: {provider, secretRef: {name}}, secretRef: {name}}}"
      config.kubernetes.io/path: apps/ocirepository_metrics.yaml
      config.kubernetes.io/index: "0"
      internal.config.kubernetes.io/path: apps/ocirepository_metrics.yaml
      internal.config.kubernetes.io/index: "0"
  spec:
    interval: 10m
    url: oci://gsoci.azurecr.io/charts/giantswarm/metrics-server
    ref:
      tag: 2.1.0 # {"$imagepolicy": "monitoring:metrics:tag"}
    layerSelector:
      mediaType: application/vnd.cncf.helm.chart.content.v1.tar+gzip
      operation: copy
    verify:
      provider: cosign
      secretRef:
        name: cosign-keys
    secretRef:
      name: pull-secret
- apiVersion: helm.toolkit.fluxcd.io/v2
  kind: HelmRelease
  metadata:
    name: metrics
    namespace: monitoring
    labels:
      application.giantswarm.io/team: atlas
      application.giantswarm.io/catalog: giantswarm
    annotations:
      krmfn.dev/generated-by: app-to-helmrelease/platform
      krmfn.dev/origin: App/monitoring/metrics
      krmfn.dev/owned-fields: "{metadata: {labels: {application.giantswarm.io/team, application.giantswarm.io/catalog}}, spec: {interval, releaseName, targetNamespace, storageNamespace, chartRef: {kind, name}, install: {createNamespace, disableOpenAPIValidation, timeout}, upgrade: {crds, disableOpenAPIValidation, remediation: {retries, remediateLastFailure}}, uninstall: {timeout}, driftDetection: {mode}, maxHistory, valuesFrom: [ConfigMap/metrics-values/values]}}"
      config.kubernetes.io/path: apps/helmrelease_metrics.yaml
      config.kubernetes.io/index: "0"
      internal.config.kubernetes.io/path: apps/helmrelease_metrics.yaml
      internal.config.kubernetes.io/index: "0"
  spec:
    interval: 10m
    releaseName: metrics
    targetNamespace: monitoring
    storageNamespace: monitoring
    chartRef:
      kind: OCIRepository
      name: metrics
    install:
      createNamespace: true
      disableOpenAPIValidation: true
      timeout: 90s
    upgrade:
      crds: CreateReplace
      disableOpenAPIValidation: true
      remediation:
        retries: 0
        remediateLastFailure: true
    uninstall:
      timeout: 2m
    driftDetection:
      mode: warn
    maxHistory: 10
    valuesFrom:
    - kind: ConfigMap
      name: metrics-values
      valuesKey: values
- apiVersion: v1
  kind: Namespace
  metadata:
    name: monitoring
    labels:
      pod-security.kubernetes.io/enforce: privileged
    annotations:
      kustomize.toolkit.fluxcd.io/prune: disabled
      cli-utils.sigs.k8s.io/on-remove: keep
      argocd.argoproj.io/sync-options: Prune=false
      krmfn.dev/generated-by: app-to-helmrelease/platform
      krmfn.dev/origin: namespaceConfig
      krmfn.dev/owned-fields: "{metadata: {labels: {pod-security.kubernetes.io/enforce}, annotations: {kustomize.toolkit.fluxcd.io/prune, cli-utils.sigs.k8s.io/on-remove, argocd.argoproj.io/sync-options}}}"
      config.kubernetes.io/path: apps/namespace_monitoring.yaml
      config.kubernetes.io/index: "0"
      internal.config.kubernetes.io/path: apps/namespace_monitoring.yaml
      internal.config.kubernetes.io/index: "0"
results:
- message: Catalog giantswarm is not in view; assumed Giant Swarm's stock catalog, with its public URLs and no config. To be sure, add yours as local-config
  severity: warning
  resourceRef:
    apiVersion: application.giantswarm.io/v1alpha1
    kind: App
    name: metrics
    namespace: monitoring
  file:
    path: apps/metrics.yaml
    index: 0
  field:
    path: spec.catalog
  tags:
    code: catalog-assumed
- message: ConfigMap monitoring/metrics-values is not in view; assumed that it exists and has the key values. To be sure, add it as local-config, or set the option valuesKeys
  severity: warning
  resourceRef:
    apiVersion: application.giantswarm.io/v1alpha1
    kind: App
    name: metrics
    namespace: monitoring
  file:
    path: apps/metrics.yaml
    index: 0
  tags:
    code: values-key-assumed
- message: "some values were not compared with what Flux reads: ConfigMap monitoring/metrics-values (not in view)"
  severity: warning
  resourceRef:
    apiVersion: application.giantswarm.io/v1alpha1
    kind: App
    name: metrics
    namespace: monitoring
  file:
    path: apps/metrics.yaml
    index: 0
  tags:
    code: values-unproven
- message: "if this App is deployed, it will be pruned, and that uninstalls its release; use apps: handover for one that is running"
  severity: warning
  resourceRef:
    apiVersion: application.giantswarm.io/v1alpha1
    kind: App
    name: metrics
    namespace: monitoring
  file:
    path: apps/metrics.yaml
    index: 0
  tags:
    code: app-pruned
- message: "with an OCIRepository, Flux appends +DIGEST to .Chart.Version, which can restart pods or break a chart that puts it in a label; the option source: helm avoids that"
  severity: info
  tags:
    code: chart-version-digest
- message: "app-to-helmrelease could not check: whether the charts render the same manifests under Flux"
  severity: info
  tags:
    code: not-checked
