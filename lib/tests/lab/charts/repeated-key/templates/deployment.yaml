apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
        app: {{ .Release.Name }}
    spec:
      containers:
      - name: main
        image: registry.example.test/repeated-key:1
