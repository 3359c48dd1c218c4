clusterID: ""
apps:
  dns: {chart: dns, version: 1.2.3, namespace: kube-system}
  logs: {chart: logs, version: 2.0.0, namespace: logging, dependsOn: dns}
userConfig: {}
extra: ""
