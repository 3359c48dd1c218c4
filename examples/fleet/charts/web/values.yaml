replicas: 1
port: 80
image:
  repository: docker.io/acme/web
  tag: "1.4"
