{{- $cluster := .Values.clusterID }}
{{- range $key, $app := .Values.apps }}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: {{ $cluster }}-{{ $key }}
  namespace: {{ $.Release.Namespace }}
  labels:
    giantswarm.io/cluster: {{ $cluster }}
    giantswarm.io/managed-by: {{ $.Release.Name }}
  {{- with $app.dependsOn }}
  annotations:
    app-operator.giantswarm.io/depends-on: {{ $cluster }}-{{ . }}
  {{- end }}
spec:
  catalog: acme
  name: web
  version: 1.0.0
  namespace: workloads
  kubeConfig:
    inCluster: false
    secret: {name: {{ $cluster }}-kubeconfig, namespace: {{ $.Release.Namespace }}}
  config:
    configMap: {name: {{ $cluster }}-cluster-values, namespace: {{ $.Release.Namespace }}}
  userConfig:
    configMap: {name: {{ $cluster }}-{{ $key }}-user-values, namespace: {{ $.Release.Namespace }}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $cluster }}-{{ $key }}-user-values
  namespace: {{ $.Release.Namespace }}
data:
  values: |
    {{- toYaml $app.values | nindent 4 }}
{{- end }}
