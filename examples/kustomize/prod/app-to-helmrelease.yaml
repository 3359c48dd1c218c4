# A transformer: the base's App is running, so it is handed over.
apiVersion: krmfn.dev/v1alpha1
kind: AppToHelmRelease
metadata:
  name: handover
  annotations:
    config.kubernetes.io/function: |
      container:
        image: localhost/krmfn/app-to-helmrelease:v0.2.0
spec:
  interval: 10m
