apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
  - {name: a, image: "mirror.example.com/hub/library/nginx:${nginx_tag:=1.27}"}
  - {name: b, image: "ghcr.io/acme/mirror/shop:v1"}
  - {name: c, image: "mirror.example.com/ghcr/acme-labs/shop:v1"}
  - {name: d, image: "${registry}/shop:v1"}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: podinfo}
spec:
  url: oci://mirror.example.com/ghcr/stefanprodan/charts/podinfo
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata: {name: dns, namespace: org-acme}
spec:
  catalog: acme
  name: dns
  namespace: kube-system
  version: 1.0.0
  kubeConfig: {inCluster: true}
  userConfig:
    configMap: {name: dns-values, namespace: org-acme}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: dns-values, namespace: org-acme}
data:
  values: |
    image:
      registry: mirror.example.com/ghcr
    exporter:
      image:
        registry: mirror.example.com/hub
        name: library/busybox
