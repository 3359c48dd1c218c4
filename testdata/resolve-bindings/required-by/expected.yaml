apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: platform
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: Kptfile
info:
  readinessGates:
  - conditionType: krmfn.dev/subpackages
status:
  conditions:
  - type: krmfn.dev/subpackages
    status: "False"
    reason: Unmet
    message: needs are unmet in batch
---
apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: web
  labels: {tier: public}
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: web/Kptfile
    krmfn.dev/from-parent: |
      krmfn.dev/requirement.firewall .. imposed
info:
  readinessGates:
  - conditionType: krmfn.dev/requirement.firewall
status:
  conditions:
  - type: krmfn.dev/requirement.firewall
    status: "True"
    reason: Provided
    message: the capability waf is provided by Provision firewall in package platform
---
apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: batch
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: batch/Kptfile
    krmfn.dev/from-parent: |
      krmfn.dev/requirement.backup .. imposed
info:
  readinessGates:
  - conditionType: krmfn.dev/requirement.backup
status:
  conditions:
  - type: krmfn.dev/requirement.backup
    status: "False"
    reason: NoProvider
    message: package batch needs it, but nothing in view provides the capability backup; install the package backup
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: firewall
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: waf
  requiredBy: {labels: {tier: public}}
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: backup
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  capability: backup
  requiredBy: {name: batch}
  package: {repo: https://git.example.com/blueprints, directory: backup, ref: v2}
