apiVersion: krmfn.dev/v1alpha1
kind: ValidateApp
metadata:
  name: validate
spec:
  cluster: c1
