apiVersion: krmfn.dev/v1alpha1
kind: InjectCatalogConfig
metadata:
  name: installation
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  layers:
  - name: site
    values:
      baseDomain: prod01.example.com
