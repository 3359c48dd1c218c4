apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: vault-auth
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: Kptfile
info:
  readinessGates:
  - conditionType: krmfn.dev/requirement.awaited
  - conditionType: krmfn.dev/requirement.ca
  - conditionType: krmfn.dev/requirement.exported
status:
  conditions:
  - type: krmfn.dev/requirement.awaited
    status: "False"
    reason: AwaitingLiveValue
    message: status.endpoint of Cluster workload exists only once Provision workload in package vault-auth runs, and apply-time-mutation cannot work, as kpt does not apply both objects itself. Deploy the provider, then add an export of that object
  - type: krmfn.dev/requirement.ca
    status: "True"
    reason: Provided
    message: the capability ca is provided by Provision root-ca in package vault-auth
  - type: krmfn.dev/requirement.exported
    status: "True"
    reason: Provided
    message: the capability cluster is provided by Provision workload in package vault-auth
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
  annotations:
    config.kubernetes.io/apply-time-mutation: |
      - sourceRef:
          apiVersion: pki.example.com/v1
          kind: CertificateAuthority
          name: root
          namespace: default
        sourcePath: $.status.certificate
        targetPath: $.spec.caCertificate
    krmfn.dev/bound: |
      - metadata.annotations["config.kubernetes.io/apply-time-mutation"]: {set: "- sourceRef:\n    apiVersion: pki.example.com/v1\n    kind: CertificateAuthority\n    name: root\n    namespace: default\n  sourcePath: $.status.certificate\n  targetPath: $.spec.caCertificate\n"}
spec:
  address: https://vault.example.com
  caCertificate: ""
  kubernetesCA: PEM of the workload cluster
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
