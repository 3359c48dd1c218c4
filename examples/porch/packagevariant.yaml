# A variant of examples/kpt for one site. Porch puts these functions ahead of the package's own.
apiVersion: config.porch.kpt.dev/v1alpha1
kind: PackageVariant
metadata:
  name: storefront-edge01
  namespace: default
spec:
  upstream:
    repo: blueprints
    package: storefront
    revision: 1
  downstream:
    repo: edge01
    package: storefront
  pipeline:
    mutators:
    - name: pin
      image: localhost/krmfn/set-image:v0.2.0
      configMap:
        name: registry.example.com/shop/storefront
        newName: registry.edge01.example.com/shop/storefront
