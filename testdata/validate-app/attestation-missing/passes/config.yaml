apiVersion: krmfn.dev/v1alpha1
kind: ValidateApp
metadata:
  name: validate
spec:
  platformRelease: v31.0.0
