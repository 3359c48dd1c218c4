apiVersion: krmfn.dev/v1alpha1
kind: AppToHelmRelease
metadata:
  name: platform
spec:
  apps: local
  interval: 10m
  secretRef: pull-secret
  upgradeCRDs: true
