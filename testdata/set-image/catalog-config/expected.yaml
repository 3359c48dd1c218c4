apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec:
  jobTemplate:
    spec:
      template:
        spec:
          initContainers:
            - {name: warm, image: "bitnami/nginx:1.10"}
          containers:
            - name: web
              image: bitnami/nginx:1.10   # keep this comment
            - name: other
              image: example.com/nginx:1.9
---
apiVersion: dev.example.com/v1
kind: Site
metadata: {name: shop}
spec:
  manifest:
    images:
    - image: 'bitnami/nginx:1.10'
