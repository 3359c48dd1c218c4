"""The status that VSHN's API gives a K8up Snapshot, or a StackGres or CloudNativePG backup."""

from typing import Any

from krmfn import Resource
from krmfn_functions.aggregate_appcat.exports import omit_empty

_CNPG_INFORMATION = (
    "backupId",
    "backupName",
    "destinationPath",
    "beginLSN",
    "beginWal",
    "endLSN",
    "endWal",
)


def snapshot_status(snapshot: Resource, instance: str) -> dict[str, Any]:
    fields = {"id": snapshot.get("spec.id"), "date": snapshot.get("spec.date")}
    return omit_empty(fields) | {"instance": instance}


def database_status(backup: Resource, instance: str) -> dict[str, Any]:
    """A CloudNativePG status is translated to the fields that StackGres uses."""
    if backup.kind == "SGBackup":
        process, information = backup.get("status.process"), backup.get("status.backupInformation")
    else:
        timing = {"start": backup.get("status.startedAt"), "end": backup.get("status.stoppedAt")}
        process = omit_empty(
            {
                "jobPod": backup.get("status.instanceID.podName"),
                "status": backup.get("status.phase"),
                "timing": omit_empty(timing),
            }
        )
        information = omit_empty({key: backup.get(("status", key)) for key in _CNPG_INFORMATION})
    fields = {"process": process, "backupInformation": information}
    return omit_empty(fields) | {"databaseInstance": instance}
