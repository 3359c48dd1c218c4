apiVersion: krmfn.dev/v1alpha1
kind: ValidateApp
metadata:
  name: validate
spec:
  platformRelease: 31.1.0
