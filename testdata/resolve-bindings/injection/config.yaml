apiVersion: krmfn.dev/v1alpha1
kind: ResolveBindings
metadata:
  name: default
spec:
  injectors: [{name: north}, {name: west}, {name: east}]
