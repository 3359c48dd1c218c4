# Tells kustomize where Apps and HelmReleases name other objects, so that prefixes and hashes
# reach those fields. List this file under `configurations:` in kustomization.yaml.
nameReference:
- kind: ConfigMap
  version: v1
  fieldSpecs:
  - {kind: HelmRelease, path: spec/valuesFrom/name}
  - {kind: App, path: spec/config/configMap/name}
  - {kind: App, path: spec/userConfig/configMap/name}
  - {kind: App, path: spec/extraConfigs/name}
- kind: Secret
  version: v1
  fieldSpecs:
  - {kind: HelmRelease, path: spec/valuesFrom/name}
  - {kind: HelmRelease, path: spec/kubeConfig/secretRef/name}
  - {kind: App, path: spec/config/secret/name}
  - {kind: App, path: spec/userConfig/secret/name}
  - {kind: App, path: spec/extraConfigs/name}
  - {kind: App, path: spec/kubeConfig/secret/name}
- kind: OCIRepository
  fieldSpecs:
  - {kind: HelmRelease, path: spec/chartRef/name}
- kind: HelmRepository
  fieldSpecs:
  - {kind: HelmRelease, path: spec/chart/spec/sourceRef/name}
- kind: HelmRelease
  fieldSpecs:
  - {kind: HelmRelease, path: spec/dependsOn/name}
