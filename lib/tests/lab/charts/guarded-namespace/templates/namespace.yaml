{{- $name := printf "%s-jobs" .Release.Name }}
{{- if not (lookup "v1" "Namespace" "" $name) }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $name }}
  {{- if .Values.keep }}
  annotations: {helm.sh/resource-policy: keep}
  {{- end }}
{{- end }}
