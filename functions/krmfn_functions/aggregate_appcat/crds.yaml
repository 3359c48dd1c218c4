# No kind has a status subresource, so that kubectl apply writes the status.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: appcats.api.appcat.vshn.io
spec:
  group: api.appcat.vshn.io
  scope: Cluster
  names:
    kind: AppCat
    plural: appcats
  versions:
  - name: v1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: Display Name, type: string, jsonPath: .details.displayname}
    - {name: Zone, type: string, jsonPath: .details.zone}
    - {name: Docs, type: string, jsonPath: .details.endUserDocsUrl}
    schema:
      openAPIV3Schema:
        description: A service that a Crossplane Composition offers.
        type: object
        properties:
          details:
            type: object
            additionalProperties: {type: string}
          plans:
            type: object
            additionalProperties:
              type: object
              properties:
                note: {type: string}
                size:
                  type: object
                  properties:
                    cpu: {type: string}
                    disk: {type: string}
                    memory: {type: string}
          status:
            type: object
            properties:
              compositionName: {type: string}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: vshnpostgresbackups.api.appcat.vshn.io
spec:
  group: api.appcat.vshn.io
  scope: Namespaced
  names:
    kind: VSHNPostgresBackup
    plural: vshnpostgresbackups
  versions:
  - name: v1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: Instance, type: string, jsonPath: .status.databaseInstance}
    - {name: Status, type: string, jsonPath: .status.process.status}
    - {name: Started, type: string, jsonPath: .status.process.timing.start}
    - {name: Finished, type: string, jsonPath: .status.process.timing.end}
    schema:
      openAPIV3Schema:
        description: A backup of a VSHNPostgreSQL in this namespace.
        type: object
        properties:
          status:
            type: object
            properties:
              process:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              backupInformation:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              databaseInstance: {type: string}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: vshnredisbackups.api.appcat.vshn.io
spec:
  group: api.appcat.vshn.io
  scope: Namespaced
  names:
    kind: VSHNRedisBackup
    plural: vshnredisbackups
  versions:
  - name: v1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: Instance, type: string, jsonPath: .status.instance}
    - {name: Date, type: string, jsonPath: .status.date}
    schema:
      openAPIV3Schema:
        description: A backup of a VSHNRedis in this namespace.
        type: object
        properties:
          status:
            type: object
            properties:
              id: {type: string}
              date:
                type: string
                format: date-time
              instance: {type: string}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: vshnmariadbbackups.api.appcat.vshn.io
spec:
  group: api.appcat.vshn.io
  scope: Namespaced
  names:
    kind: VSHNMariaDBBackup
    plural: vshnmariadbbackups
  versions:
  - name: v1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: Instance, type: string, jsonPath: .status.instance}
    - {name: Date, type: string, jsonPath: .status.date}
    schema:
      openAPIV3Schema:
        description: A backup of a VSHNMariaDB in this namespace.
        type: object
        properties:
          status:
            type: object
            properties:
              id: {type: string}
              date:
                type: string
                format: date-time
              instance: {type: string}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: vshnkeycloakbackups.api.appcat.vshn.io
spec:
  group: api.appcat.vshn.io
  scope: Namespaced
  names:
    kind: VSHNKeycloakBackup
    plural: vshnkeycloakbackups
  versions:
  - name: v1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: Instance, type: string, jsonPath: .status.databaseBackupStatus.databaseInstance}
    - {name: Status, type: string, jsonPath: .status.databaseBackupStatus.process.status}
    - {name: Started, type: string, jsonPath: .status.databaseBackupStatus.process.timing.start}
    - {name: Finished, type: string, jsonPath: .status.databaseBackupStatus.process.timing.end}
    schema:
      openAPIV3Schema:
        description: A backup of the database of a VSHNKeycloak in this namespace.
        type: object
        properties:
          status:
            type: object
            properties:
              DatabaseBackupAvailable: {type: boolean}
              databaseBackupStatus:
                type: object
                properties:
                  process:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  backupInformation:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  databaseInstance: {type: string}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: vshnnextcloudbackups.api.appcat.vshn.io
spec:
  group: api.appcat.vshn.io
  scope: Namespaced
  names:
    kind: VSHNNextcloudBackup
    plural: vshnnextcloudbackups
  versions:
  - name: v1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: Instance, type: string, jsonPath: .status.nextcloudFileBackup.instance}
    - {name: Date, type: string, jsonPath: .status.nextcloudFileBackup.date}
    - {name: Files, type: boolean, jsonPath: .status.FileBackupAvailable}
    - {name: Database, type: boolean, jsonPath: .status.DatabaseBackupAvailable}
    schema:
      openAPIV3Schema:
        description: A backup of the files or the database of a VSHNNextcloud in this namespace.
        type: object
        properties:
          status:
            type: object
            properties:
              FileBackupAvailable: {type: boolean}
              DatabaseBackupAvailable: {type: boolean}
              nextcloudFileBackup:
                type: object
                properties:
                  id: {type: string}
                  date:
                    type: string
                    format: date-time
                  instance: {type: string}
              databaseBackupStatus:
                type: object
                properties:
                  process:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  backupInformation:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  databaseInstance: {type: string}
