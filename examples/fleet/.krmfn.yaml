apiVersion: krmfn.dev/v1alpha1
kind: RepositoryConfig
metadata:
  name: repository
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  clusters: [clusters/east, clusters/west]
  sources:
    GitRepository/flux-system: .
  fluxVersion: "2.9"
  kubeVersion: "1.34"
