apiVersion: krmfn.dev/v1alpha1
kind: InjectCatalogConfig
metadata:
  name: site
spec:
  layers:
  - name: region
    values: {region: eu-west}
  - name: registry
    position: overrides
    values: |
      image:
        registry: mirror.example.com # air-gapped
