apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: vault-auth
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: Kptfile
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: root-ca
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: ca
  valuesFrom:
    certificate: {kind: CertificateAuthority, name: root, path: status.certificate}
---
apiVersion: pki.example.com/v1
kind: CertificateAuthority
metadata:
  name: root
  namespace: default
---
apiVersion: vault.example.com/v1
kind: ProviderConfig
metadata:
  name: vault
  namespace: default
spec:
  address: https://vault.example.com
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: ca
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: ca
  timing: live
  values:
  - from: certificate
    to: {kind: ProviderConfig, name: vault, path: spec.caCertificate}
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: workload
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: cluster
  valuesFrom:
    ca: {kind: ConfigMap, name: workload-info, path: 'data["ca.crt"]'}
    endpoint: {kind: Cluster, name: workload, path: status.endpoint}
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: exported
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: cluster
  timing: live
  values:
  - from: ca
    to: {kind: ProviderConfig, name: vault, path: spec.kubernetesCA}
---
apiVersion: krmfn.dev/v1alpha1
kind: Requirement
metadata:
  name: awaited
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: cluster
  timing: live
  values:
  - from: endpoint
    to: {kind: ProviderConfig, name: vault, path: spec.kubernetesHost}
