apiVersion: krmfn.dev/v1alpha1
kind: SetImage
spec:
  postRender: true
  images:
  - {name: ghcr.io/acme/shop, newName: registry.example.com:5000/shop, newTag: 553640e6}
  - {name: redis, newTag: "7.4"}
  - {name: ghcr.io/acme/typo, newTag: "2"}
