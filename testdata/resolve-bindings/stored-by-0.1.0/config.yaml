apiVersion: krmfn.dev/v1alpha1
kind: ResolveBindings
metadata:
  name: default
spec:
  implicit: ignore
