apiVersion: krmfn.dev/v1alpha1
kind: ValidateApp
metadata:
  name: validate
spec:
  platformRelease: 32.0.0
