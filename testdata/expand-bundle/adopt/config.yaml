apiVersion: krmfn.dev/v1alpha1
kind: ExpandBundle
spec:
  adopt: true
