{{- $found := lookup "v1" "Secret" .Release.Namespace .Release.Name }}
{{- $password := randAlphaNum 20 | b64enc }}
{{- if and $found (not .Values.forget) }}{{ $password = $found.data.password }}{{ end }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  password: {{ $password }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
      annotations: {checksum/password: {{ sha256sum $password | quote }}}
    spec:
      containers:
        - name: web
          image: registry.example.test/web:1
