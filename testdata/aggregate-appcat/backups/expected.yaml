apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: api.appcat.vshn.io/v1
kind: VSHNPostgresBackup
metadata:
  name: orders-nightly
  namespace: shop
  labels:
    krmfn.dev/aggregated: appcat
  annotations:
    krmfn.dev/generated-by: aggregate-appcat/default
    krmfn.dev/origin: VSHNPostgreSQL/shop/orders
    krmfn.dev/owned-fields: "{metadata: {labels: {krmfn.dev/aggregated}}, status: {process: {status}, backupInformation: {size: {compressed}}, databaseInstance}}"
status:
  process:
    status: Completed
  backupInformation:
    size:
      compressed: 42
  databaseInstance: orders
---
apiVersion: api.appcat.vshn.io/v1
kind: VSHNPostgresBackup
metadata:
  name: stock-nightly
  namespace: shop
  labels:
    krmfn.dev/aggregated: appcat
  annotations:
    krmfn.dev/generated-by: aggregate-appcat/default
    krmfn.dev/origin: VSHNPostgreSQL/shop/stock
    krmfn.dev/owned-fields: "{metadata: {labels: {krmfn.dev/aggregated}}, status: {process: {jobPod, status, timing: {start, end}}, backupInformation: {backupId, beginLSN}, databaseInstance}}"
status:
  process:
    jobPod: stock-1
    status: completed
    timing:
      start: "2024-05-01T02:00:00Z"
      end: "2024-05-01T02:01:00Z"
  backupInformation:
    backupId: 20240501T020000
    beginLSN: 0/3000028
  databaseInstance: stock
---
apiVersion: api.appcat.vshn.io/v1
kind: VSHNRedisBackup
metadata:
  name: aa11
  namespace: blog
  labels:
    krmfn.dev/aggregated: appcat
  annotations:
    krmfn.dev/generated-by: aggregate-appcat/default
    krmfn.dev/origin: VSHNRedis/blog/cache
    krmfn.dev/owned-fields: "{metadata: {labels: {krmfn.dev/aggregated}}, status: {id, date, instance}}"
status:
  id: aa11ffff
  date: "2024-05-01T03:00:00Z"
  instance: cache
---
apiVersion: api.appcat.vshn.io/v1
kind: VSHNMariaDBBackup
metadata:
  name: cc33
  namespace: blog
  labels:
    krmfn.dev/aggregated: appcat
  annotations:
    krmfn.dev/generated-by: aggregate-appcat/default
    krmfn.dev/origin: VSHNMariaDB/blog/posts
    krmfn.dev/owned-fields: "{metadata: {labels: {krmfn.dev/aggregated}}, status: {id, date, instance}}"
status:
  id: cc33ffff
  date: "2024-05-01T03:00:00Z"
  instance: posts
---
apiVersion: api.appcat.vshn.io/v1
kind: VSHNKeycloakBackup
metadata:
  name: nightly
  namespace: office
  labels:
    krmfn.dev/aggregated: appcat
  annotations:
    krmfn.dev/generated-by: aggregate-appcat/default
    krmfn.dev/origin: VSHNKeycloak/office/login
    krmfn.dev/owned-fields: "{metadata: {labels: {krmfn.dev/aggregated}}, status: {DatabaseBackupAvailable, databaseBackupStatus: {process: {status}, backupInformation: {size: {compressed}}, databaseInstance}}}"
status:
  DatabaseBackupAvailable: true
  databaseBackupStatus:
    process:
      status: Completed
    backupInformation:
      size:
        compressed: 42
    databaseInstance: login-x1-pg
---
apiVersion: api.appcat.vshn.io/v1
kind: VSHNNextcloudBackup
metadata:
  name: dd44
  namespace: office
  labels:
    krmfn.dev/aggregated: appcat
  annotations:
    krmfn.dev/generated-by: aggregate-appcat/default
    krmfn.dev/origin: VSHNNextcloud/office/files
    krmfn.dev/owned-fields: "{metadata: {labels: {krmfn.dev/aggregated}}, status: {FileBackupAvailable, nextcloudFileBackup: {id, date, instance}, DatabaseBackupAvailable, databaseBackupStatus: {process: {status}, backupInformation: {size: {compressed}}, databaseInstance}}}"
status:
  FileBackupAvailable: true
  nextcloudFileBackup:
    id: dd44ffff
    date: "2024-05-02T02:00:40Z"
    instance: files
  DatabaseBackupAvailable: true
  databaseBackupStatus:
    process:
      status: Completed
    backupInformation:
      size:
        compressed: 42
    databaseInstance: files-x1-pg
---
apiVersion: api.appcat.vshn.io/v1
kind: VSHNNextcloudBackup
metadata:
  name: ee55
  namespace: office
  labels:
    krmfn.dev/aggregated: appcat
  annotations:
    krmfn.dev/generated-by: aggregate-appcat/default
    krmfn.dev/origin: VSHNNextcloud/office/files
    krmfn.dev/owned-fields: "{metadata: {labels: {krmfn.dev/aggregated}}, status: {FileBackupAvailable, nextcloudFileBackup: {id, date, instance}, DatabaseBackupAvailable}}"
status:
  FileBackupAvailable: true
  nextcloudFileBackup:
    id: ee55ffff
    date: "2024-05-03T02:00:00Z"
    instance: files
  DatabaseBackupAvailable: false
---
apiVersion: api.appcat.vshn.io/v1
kind: VSHNNextcloudBackup
metadata:
  name: day1
  namespace: office
  labels:
    krmfn.dev/aggregated: appcat
  annotations:
    krmfn.dev/generated-by: aggregate-appcat/default
    krmfn.dev/origin: VSHNNextcloud/office/files
    krmfn.dev/owned-fields: "{metadata: {labels: {krmfn.dev/aggregated}}, status: {FileBackupAvailable, nextcloudFileBackup: {date, instance}, DatabaseBackupAvailable, databaseBackupStatus: {process: {status}, backupInformation: {size: {compressed}}, databaseInstance}}}"
status:
  FileBackupAvailable: false
  nextcloudFileBackup:
    date: "2024-05-01T02:00:00Z"
    instance: files
  DatabaseBackupAvailable: true
  databaseBackupStatus:
    process:
      status: Completed
    backupInformation:
      size:
        compressed: 42
    databaseInstance: files-x1-pg
