apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  settings.json: |
    {{- dict "level" "info" | toJson | nindent 4 -}}
