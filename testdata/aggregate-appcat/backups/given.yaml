# Two databases in one namespace, whose backups share a name.
apiVersion: vshn.appcat.vshn.io/v1
kind: VSHNPostgreSQL
metadata: {name: orders, namespace: shop}
status: {instanceNamespace: orders-x1}
---
apiVersion: stackgres.io/v1
kind: SGBackup
metadata: {name: nightly, namespace: orders-x1, creationTimestamp: "2024-05-01T02:00:00Z"}
status: {process: {status: Completed}, backupInformation: {size: {compressed: 42}}}
---
apiVersion: vshn.appcat.vshn.io/v1
kind: VSHNPostgreSQL
metadata: {name: stock, namespace: shop}
status: {instanceNamespace: stock-x1}
---
apiVersion: postgresql.cnpg.io/v1
kind: Backup
metadata: {name: nightly, namespace: stock-x1}
status:
  phase: completed
  instanceID: {podName: stock-1}
  startedAt: "2024-05-01T02:00:00Z"
  stoppedAt: "2024-05-01T02:01:00Z"
  backupId: 20240501T020000
  beginLSN: 0/3000028
  method: barmanObjectStore
---
# This one must not be given anyone else's backups.
apiVersion: vshn.appcat.vshn.io/v1
kind: VSHNRedis
metadata: {name: pending, namespace: shop}
---
apiVersion: vshn.appcat.vshn.io/v1
kind: VSHNRedis
metadata: {name: cache, namespace: blog}
status: {instanceNamespace: cache-x1}
---
apiVersion: k8up.io/v1
kind: Snapshot
metadata: {name: aa11, namespace: cache-x1}
spec: {id: aa11ffff, date: "2024-05-01T03:00:00Z"}
---
apiVersion: k8up.io/v1
kind: Snapshot
metadata: {name: bb22, namespace: unclaimed}
spec: {id: bb22ffff, date: "2024-05-01T03:00:00Z"}
---
apiVersion: vshn.appcat.vshn.io/v1
kind: VSHNMariaDB
metadata: {name: posts, namespace: blog}
status: {instanceNamespace: posts-x1}
---
apiVersion: k8up.io/v1
kind: Snapshot
metadata: {name: cc33, namespace: posts-x1}
spec: {id: cc33ffff, date: "2024-05-01T03:00:00Z"}
---
apiVersion: vshn.appcat.vshn.io/v1
kind: VSHNKeycloak
metadata: {name: login, namespace: office}
spec: {resourceRef: {name: login-x1}}
status: {instanceNamespace: login-x1}
---
apiVersion: vshn.appcat.vshn.io/v1
kind: XVSHNKeycloak
metadata: {name: login-x1}
spec: {resourceRefs: [{kind: Object, name: other}, {kind: XVSHNPostgreSQL, name: login-x1-pg}]}
---
apiVersion: vshn.appcat.vshn.io/v1
kind: XVSHNPostgreSQL
metadata: {name: login-x1-pg}
status: {instanceNamespace: login-x1-pg}
---
apiVersion: stackgres.io/v1
kind: SGBackup
metadata: {name: nightly, namespace: login-x1-pg, creationTimestamp: "2024-05-01T02:00:00Z"}
status: {process: {status: Completed}, backupInformation: {size: {compressed: 42}}}
---
apiVersion: vshn.appcat.vshn.io/v1
kind: VSHNKeycloak
metadata: {name: partial, namespace: office}
spec: {resourceRef: {name: partial-x1}}
status: {instanceNamespace: partial-x1}
---
# Day 1 has only the database, day 2 both, and day 3 only the files.
apiVersion: vshn.appcat.vshn.io/v1
kind: VSHNNextcloud
metadata: {name: files, namespace: office}
spec: {resourceRef: {name: files-x1}}
status: {instanceNamespace: files-x1}
---
apiVersion: vshn.appcat.vshn.io/v1
kind: XVSHNNextcloud
metadata: {name: files-x1}
spec: {resourceRefs: [{kind: Object, name: other}, {kind: XVSHNPostgreSQL, name: files-x1-pg}]}
---
apiVersion: vshn.appcat.vshn.io/v1
kind: XVSHNPostgreSQL
metadata: {name: files-x1-pg}
status: {instanceNamespace: files-x1-pg}
---
apiVersion: stackgres.io/v1
kind: SGBackup
metadata: {name: day1, namespace: files-x1-pg, creationTimestamp: "2024-05-01T02:00:00Z"}
status: {process: {status: Completed}, backupInformation: {size: {compressed: 42}}}
---
apiVersion: stackgres.io/v1
kind: SGBackup
metadata: {name: day2, namespace: files-x1-pg, creationTimestamp: "2024-05-02T02:00:00Z"}
status: {process: {status: Completed}, backupInformation: {size: {compressed: 42}}}
---
apiVersion: k8up.io/v1
kind: Snapshot
metadata: {name: dd44, namespace: files-x1}
spec: {id: dd44ffff, date: "2024-05-02T02:00:40Z"}
---
apiVersion: k8up.io/v1
kind: Snapshot
metadata: {name: ee55, namespace: files-x1}
spec: {id: ee55ffff, date: "2024-05-03T02:00:00Z"}
