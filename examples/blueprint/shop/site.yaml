apiVersion: krmfn.dev/v1alpha1
kind: InjectCatalogConfig
metadata:
  name: site
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  layers:
  - name: domain
    values:
      domain: example.com
