{{- $cluster := required "clusterID is required" .Values.clusterID }}
{{- range $key, $app := .Values.apps }}
{{- $name := printf "%s-%s" $cluster $key }}
{{- $config := get $.Values.userConfig $key | default dict }}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace }}
  labels:
    giantswarm.io/managed-by: {{ $.Release.Name | quote }}
  {{- with $app.dependsOn }}
  annotations:
    app-operator.giantswarm.io/depends-on: {{ $cluster }}-{{ . }}
  {{- end }}
spec:
  catalog: acme
  name: {{ $app.chart }}
  version: {{ $app.version }}
  namespace: {{ $app.namespace | default $.Release.Namespace }}
  kubeConfig:
    inCluster: {{ $app.inCluster | default false }}
    {{- if not $app.inCluster }}
    secret: {name: {{ $cluster }}-kubeconfig, namespace: {{ $.Release.Namespace }}}
    {{- end }}
  {{- if $config }}
  userConfig:
    {{- range $kind, $_ := $config }}
    {{ $kind }}: {name: {{ $name }}-values, namespace: {{ $.Release.Namespace }}}
    {{- end }}
  {{- end }}
{{- with $config.configMap }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-values
data:
  values: |
    {{- toYaml . | nindent 4 }}
{{- end }}
{{- with $config.secret }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-values
stringData:
  values: |
    {{- toYaml . | nindent 4 }}
{{- end }}
{{- end }}
---
{{ tpl .Values.extra . }}
