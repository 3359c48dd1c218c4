apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  template:
    spec:
      serviceAccountName: web
      priorityClassName: system-cluster-critical
      imagePullSecrets: [{name: "${pull_secret}"}]
      containers:
      - envFrom:
        - secretRef: {name: from-vault}
        - secretRef: {name: merged}
        - secretRef: {name: sealed}
        - configMapRef: {name: extras, optional: true}
      volumes:
      - secret: {secretName: web-tls}
      - persistentVolumeClaim: {claimName: uploads}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: from-vault
  namespace: shop
spec: {secretStoreRef: {kind: ClusterSecretStore, name: vault}}
---
apiVersion: external-secrets.io/v1beta1
kind: ExternalSecret
metadata:
  name: merged
  namespace: shop
spec: {target: {creationPolicy: Merge}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
  namespace: shop
  annotations:
    cert-manager.io/cluster-issuer: acme
spec: {ingressClassName: nginx, tls: [{secretName: web-tls}]}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: operator
  namespace: default
spec:
  targetNamespace: shop
  install: {createNamespace: true}
  chartRef: {kind: OCIRepository, name: operator}
---
apiVersion: krmfn.dev/v1alpha1
kind: Provision
metadata:
  name: flux
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  api: helm.toolkit.fluxcd.io/*
