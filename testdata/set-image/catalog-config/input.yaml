apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec:
  jobTemplate:
    spec:
      template:
        spec:
          initContainers:
            - {name: warm, image: "nginx"}
          containers:
            - name: web
              image: docker.io/library/nginx:1.9   # keep this comment
            - name: other
              image: example.com/nginx:1.9
---
apiVersion: dev.example.com/v1
kind: Site
metadata: {name: shop}
spec:
  manifest:
    images:
    - image: 'nginx:1.9'
