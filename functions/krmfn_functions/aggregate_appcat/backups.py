"""Finds each claim's backups, which are in the namespace of the claim's instance."""

from collections import Counter, deque
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from krmfn import Resource, ResourceList
from krmfn.flux.helmrelease import text_at
from krmfn_functions.aggregate_appcat.exports import distinct, omit_empty
from krmfn_functions.aggregate_appcat.statuses import database_status, snapshot_status

_GROUP = "vshn.appcat.vshn.io"
_DATABASE = "XVSHNPostgreSQL"
# A Nextcloud file backup and database backup are listed as one if their times are this close.
_SAME_RUN = timedelta(minutes=1)

_Found = Iterator[tuple[Resource, dict[str, Any]]]


class Backup(NamedTuple):
    kind: str
    name: str
    claim: Resource
    status: dict[str, Any]


class Backups:
    def __init__(self, resources: ResourceList) -> None:
        self._resources = resources
        self._snapshots = self._by_namespace(("k8up.io", "Snapshot"))
        self._databases = self._by_namespace(
            ("stackgres.io", "SGBackup"), ("postgresql.cnpg.io", "Backup")
        )

    def all(self) -> list[Backup]:
        """If two backups would share a name, each is prefixed with the name of its claim."""
        found = [
            Backup(kind, backup.name, claim, status)
            for claim_kind, kind, find in (
                ("VSHNPostgreSQL", "VSHNPostgresBackup", self._of_postgres),
                ("VSHNRedis", "VSHNRedisBackup", self._of_files),
                ("VSHNMariaDB", "VSHNMariaDBBackup", self._of_files),
                ("VSHNKeycloak", "VSHNKeycloakBackup", self._of_keycloak),
                ("VSHNNextcloud", "VSHNNextcloudBackup", self._of_nextcloud),
            )
            for claim in distinct(self._resources, _GROUP, claim_kind)
            if self._has_instance(claim)
            for backup, status in find(claim)
        ]
        # After a move from StackGres to CloudNativePG, both may have a backup of the same name.
        found = list({(each.kind, each.name, each.claim): each for each in found}.values())
        uses = Counter((each.kind, each.claim.namespace, each.name) for each in found)
        return [
            each._replace(name=f"{each.claim.name}-{each.name}")
            if uses[each.kind, each.claim.namespace, each.name] > 1
            else each
            for each in found
        ]

    def _has_instance(self, claim: Resource) -> bool:
        if not _instance_namespace(claim):
            message = "it has no status.instanceNamespace yet, so no backups are listed for it"
            self._resources.results.info(message, claim, code="instance-pending")
        return bool(_instance_namespace(claim))

    def _of_postgres(self, claim: Resource) -> _Found:
        for backup in self._databases.get(_instance_namespace(claim), ()):
            yield backup, database_status(backup, claim.name)

    def _of_files(self, claim: Resource) -> _Found:
        for snapshot in self._snapshots.get(_instance_namespace(claim), ()):
            yield snapshot, snapshot_status(snapshot, claim.name)

    def _of_keycloak(self, claim: Resource) -> _Found:
        database, backups = self._database_of(claim)
        for backup in backups:
            yield backup, _database_part(backup, database)

    def _of_nextcloud(self, claim: Resource) -> _Found:
        database, backups = self._database_of(claim)
        waiting = deque(sorted(backups, key=_time))
        alone = []
        for snapshot in sorted(self._snapshots.get(_instance_namespace(claim), ()), key=_time):
            while waiting and _time(snapshot) - _time(waiting[0]) > _SAME_RUN:
                alone.append(waiting.popleft())
            is_paired = bool(waiting) and _time(waiting[0]) - _time(snapshot) <= _SAME_RUN
            files = snapshot_status(snapshot, claim.name)
            status = {"FileBackupAvailable": True, "nextcloudFileBackup": files}
            yield (
                snapshot,
                status | _database_part(waiting.popleft() if is_paired else None, database),
            )
        for backup in (*alone, *waiting):
            files = omit_empty(
                {"date": backup.get("metadata.creationTimestamp"), "instance": claim.name}
            )
            status = {"FileBackupAvailable": False, "nextcloudFileBackup": files}
            yield backup, status | _database_part(backup, database)

    def _database_of(self, claim: Resource) -> tuple[str, list[Resource]]:
        """The name and the backups of the PostgreSQL instance that the claim's composite owns."""
        kind, name = f"X{claim.kind}", text_at(claim, "spec.resourceRef.name")
        if composite := self._resources.find(kind, name, group=_GROUP):
            kind, name = _DATABASE, text_at(composite, f"spec.resourceRefs[kind={_DATABASE}].name")
            if not name:
                return "", []
            if database := self._resources.find(kind, name, group=_GROUP):
                return name, self._databases.get(_instance_namespace(database), [])
        self._resources.results.warning(
            f"its {f'{kind} {name}'.strip()} is not in view, so its database backups are not "
            f"listed; export the {kind} objects too",
            claim,
            code="composite-missing",
        )
        return "", []

    def _by_namespace(self, *kinds: tuple[str, str]) -> dict[str, list[Resource]]:
        found: dict[str, list[Resource]] = {}
        for group, kind in kinds:
            for item in distinct(self._resources, group, kind):
                if item.namespace:
                    found.setdefault(item.namespace, []).append(item)
        return found


def _instance_namespace(item: Resource) -> str:
    return text_at(item, "status.instanceNamespace")


def _database_part(backup: Resource | None, database: str) -> dict[str, Any]:
    status = {"databaseBackupStatus": database_status(backup, database)} if backup else {}
    return {"DatabaseBackupAvailable": backup is not None} | status


def _time(backup: Resource) -> datetime:
    """Without a valid time, a snapshot sorts first and a database backup last, so neither pairs."""
    is_snapshot = backup.kind == "Snapshot"
    text = text_at(backup, "spec.date" if is_snapshot else "metadata.creationTimestamp")
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        time = datetime.min if is_snapshot else datetime.max
    return time if time.tzinfo else time.replace(tzinfo=UTC)
