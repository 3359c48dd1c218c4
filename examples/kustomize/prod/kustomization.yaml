apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../base
# Functions run after the patches, so they see what this overlay deploys.
patches:
- target:
    kind: App
    name: hello-world
  patch: |
    - op: replace
      path: /spec/version
      value: 3.0.2
generators:
- trivy.yaml
transformers:
- app-to-helmrelease.yaml
