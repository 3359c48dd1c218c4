"""What a snapshot keeps of Helm's records of a release: digests and names, and no content."""

import base64
import gzip
import json
import zlib
from collections.abc import Iterable, Sequence

from krmfn.core.model import Model
from krmfn.core.resource import Resource, ResourceId
from krmfn.errors import KrmError
from krmfn.flux.post_render import ORIGIN_LABELS, without_origin_labels
from krmfn.helm.output import documents, is_kept, objects_in
from krmfn.kube import manifests
from krmfn.kube.manifests import Manifest, Object
from krmfn.yaml.data import mapping

STORAGE_TYPE = "helm.sh/release.v1"
FIELD = "helmRecord"  # the field that a snapshot adds to each Chart

_HAS_RUN = ("deployed", "superseded")


class Revision(Model):
    number: int
    version: str = ""  # of the chart
    objects: dict[str, str] = {}  # noqa: RUF012  # the fingerprint of each, by its name


class Record(Model):
    cluster: str = ""  # a key of the Snapshot's spec.clusters
    platform: Revision | None = None  # the last revision that chart-operator made
    flux: Revision | None = None  # the first revision that Flux made after it
    changed: tuple[str, ...] = ()  # the objects that differ between the two
    restarted: tuple[str, ...] = ()  # those of them whose pods were replaced
    kept: tuple[str, ...] = ()  # those of them that left the release, and that Helm did not delete

    @property
    def left(self) -> list[str]:
        """The objects that Flux's first revision no longer has."""
        old, new = (each.objects if each else {} for each in (self.platform, self.flux))
        return [name for name in self.changed if name in old and name not in new]


def record_of(chart: Resource) -> Record:
    return chart.read(Record, FIELD)


def name_of(named: Object | ResourceId, namespace: str) -> str:
    found = named if isinstance(named, ResourceId) else manifests.identity(named)
    kind = f"{found.kind}.{found.group}".removesuffix(".")
    other = "" if found.namespace == namespace else found.namespace
    return str(found._replace(kind=kind, namespace=other))


def id_of(name: str) -> ResourceId:
    """The reverse of `name_of`. An object of the release's namespace gets none."""
    type_, _, place = name.partition(" ")
    kind, _, group = type_.partition(".")
    return ResourceId(group, kind, *place.rpartition("/")[::2])


def fingerprints(objects: Iterable[Object], namespace: str) -> dict[str, str]:
    """A Secret's data is left out, since a digest would help to guess it."""
    return {
        name_of(value, namespace): manifests.digest(
            manifests.with_secret_data(_comparable(value), lambda _: "")
        )[:16]
        for value in objects
    }


def summarised(secrets: Sequence[Object], namespace: str, cluster: str) -> Record:
    """Builds the record of one release from the Secrets in which Helm keeps its revisions."""
    first_of_flux: tuple[int, str] | None = None
    for number, secret in sorted(_revisions(secrets), key=lambda each: each[0], reverse=True):
        try:
            text, version = _content_of(secret)
            if _is_from_flux(text):
                first_of_flux = number, text
                continue
            return _compared((number, text, version), first_of_flux, namespace, cluster)
        except (KrmError, ValueError, KeyError, TypeError, OSError, EOFError, zlib.error):
            break  # an unreadable revision: migrate then reports that there is no record
    return Record(cluster=cluster)


def _compared(
    platform: tuple[int, str, str], flux: tuple[int, str] | None, namespace: str, cluster: str
) -> Record:
    old = objects_in(documents(platform[1]))
    last = Revision(number=platform[0], version=platform[2], objects=fingerprints(old, namespace))
    if flux is None:
        return Record(cluster=cluster, platform=last)
    new = objects_in(documents(flux[1]))
    before, after = (
        {name_of(value, namespace): [Manifest(value, value)] for value in map(_comparable, side)}
        for side in (old, new)
    )
    changes = {
        name: [
            change
            for change in manifests.changes(before.get(name, []), after.get(name, []), namespace)
            if not change.is_same_data
        ]
        for name in before | after
    }
    kept = [name for name, (each,) in before.items() if name not in after and is_kept(each.value)]
    return Record(
        cluster=cluster,
        platform=last,
        flux=Revision(number=flux[0], objects=fingerprints(new, namespace)),
        changed=tuple(name for name, found in changes.items() if found),
        restarted=tuple(
            n for n in changes if n not in kept and any(c.restarts for c in changes[n])
        ),
        kept=tuple(kept),
    )


def _comparable(value: Object) -> Object:
    return manifests.with_decoded_data(without_origin_labels(value))


def _revisions(secrets: Iterable[Object]) -> Iterable[tuple[int, Object]]:
    for secret in secrets:
        labels = secret["metadata"].get("labels", {})
        if labels.get("status") in _HAS_RUN and labels.get("version", "").isdecimal():
            yield int(labels["version"]), secret


def _content_of(secret: Object) -> tuple[str, str]:
    """The revision's manifest, and its chart's version."""
    packed = base64.b64decode(base64.b64decode(secret["data"]["release"]))
    release = json.loads(gzip.decompress(packed))
    chart = mapping(mapping(release.get("chart")).get("metadata"))
    return str(release.get("manifest", "")), str(chart.get("version", ""))


def _is_from_flux(manifest: str) -> bool:
    """Whether every object has Flux's origin labels. A chart may itself mention one of them."""
    if ORIGIN_LABELS[0] not in manifest:
        return False
    return all(without_origin_labels(value) != value for value in objects_in(documents(manifest)))
