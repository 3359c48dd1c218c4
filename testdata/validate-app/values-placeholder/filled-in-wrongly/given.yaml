apiVersion: krmfn.dev/v1alpha1
kind: ChartSchema
metadata:
  name: web
spec:
  catalog: charts
  chart: web
  version: 1.0.0
  schema: |
    {
     "required": [
      "host",
      "image"
     ],
     "properties": {
      "replicas": {
       "type": "integer"
      },
      "image": {
       "additionalProperties": false,
       "properties": {
        "tag": {
         "type": "string"
        }
       }
      }
     }
    }
  defaults: |
    replicas: 1
    image:
      tag: v1
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  name: charts
  namespace: apps
spec:
  url: https://charts.example
