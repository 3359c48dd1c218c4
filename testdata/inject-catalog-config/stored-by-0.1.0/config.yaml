apiVersion: krmfn.dev/v1alpha1
kind: InjectCatalogConfig
metadata:
  name: site
spec: {}
