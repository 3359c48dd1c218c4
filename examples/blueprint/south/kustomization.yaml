apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- app.yaml
- cluster.yaml
- needs.yaml
- database.yaml
transformers:
- functions.yaml
