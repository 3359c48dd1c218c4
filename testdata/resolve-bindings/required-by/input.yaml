apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: platform
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: Kptfile
---
apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: web
  labels: {tier: public}
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: web/Kptfile
---
apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: batch
  annotations:
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/path: batch/Kptfile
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
