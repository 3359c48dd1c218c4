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
