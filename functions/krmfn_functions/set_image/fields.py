"""The fields of Kubernetes objects that hold images."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from krmfn import KrmError, Resource
from krmfn.errors import ConfigError, PathError
from krmfn.kube.images import registry_of
from krmfn.yaml import Steps, format_path
from krmfn.yaml.path import Every, Step, children, parse_path
from krmfn_functions.set_image import values
from krmfn_functions.set_image.config import ImageField
from krmfn_functions.set_image.places import Holder, Location, Place, Slot

_CONTAINER_LISTS = frozenset(("containers", "initContainers", "ephemeralContainers"))
_OCI = "oci://"


def _images(*parents: str) -> tuple[str, ...]:
    return tuple(f"{parent}/image" for parent in parents)


def _tekton(*tasks: str) -> tuple[str, ...]:
    parts = ("steps", "sidecars", "stepTemplate")
    return _images(*(f"{task}/{part}" for task in tasks for part in parts))


def _argo(spec: str) -> tuple[str, ...]:
    templates, parts = ("templates", "templateDefaults"), ("container", "script", "sidecars")
    return _images(*(f"{spec}/{template}/{part}" for template in templates for part in parts))


def _table(rows: dict[str, tuple[str, ...]]) -> dict[tuple[str, str], tuple[str, ...]]:
    """Each key is a group and its kinds."""
    return {(key.split()[0], kind): rows[key] for key in rows for kind in key.split()[1:]}


WELL_KNOWN = _table(
    {
        "acid.zalan.do postgresql": (
            "spec/dockerImage",
            "spec/connectionPooler/dockerImage",
            "spec/sidecars/image",
        ),
        "actions.summerwind.dev Runner": _images("spec", "spec/sidecarContainers"),
        "actions.summerwind.dev RunnerDeployment": _images(
            "spec/template/spec", "spec/template/spec/sidecarContainers"
        ),
        "argoproj.io CronWorkflow": _argo("spec/workflowSpec"),
        "argoproj.io Workflow WorkflowTemplate ClusterWorkflowTemplate": _argo("spec"),
        "elasticsearch.k8s.elastic.co Elasticsearch": _images("spec"),
        "k8s.keycloak.org Keycloak": _images("spec"),
        "kafka.strimzi.io Kafka": _images(
            *("spec/kafka", "spec/zookeeper", "spec/cruiseControl", "spec/kafkaExporter"),
            *("spec/entityOperator/topicOperator", "spec/entityOperator/userOperator"),
        ),
        "kafka.strimzi.io KafkaBridge KafkaConnect KafkaMirrorMaker2": _images("spec"),
        "kibana.k8s.elastic.co Kibana": _images("spec"),
        "monitoring.coreos.com Alertmanager PrometheusAgent ThanosRuler": _images("spec"),
        "monitoring.coreos.com Prometheus": _images("spec", "spec/thanos"),
        "opentelemetry.io OpenTelemetryCollector": _images(
            "spec", "spec/targetAllocator", "spec/additionalContainers"
        ),
        "pkg.crossplane.io Configuration Function Provider": ("spec/package",),
        "postgresql.cnpg.io Cluster": ("spec/imageName",),
        "postgresql.cnpg.io ClusterImageCatalog ImageCatalog": _images("spec/images"),
        "rabbitmq.com RabbitmqCluster": _images("spec"),
        "sparkoperator.k8s.io SparkApplication": _images(
            "spec", "spec/driver", "spec/driver/sidecars", "spec/executor", "spec/executor/sidecars"
        ),
        "tekton.dev Pipeline": _tekton("spec/tasks/taskSpec", "spec/finally/taskSpec"),
        "tekton.dev StepAction": _images("spec"),
        "tekton.dev Task": _tekton("spec"),
        "tekton.dev TaskRun": _tekton("spec/taskSpec"),
    }
)
CHART_SOURCES = _table(
    {
        "application.giantswarm.io Catalog": ("spec/storage/URL", "spec/repositories/URL"),
        "argoproj.io Application": ("spec/source/repoURL", "spec/sources/repoURL"),
        "source.toolkit.fluxcd.io HelmRepository OCIRepository": ("spec/url",),
    }
)
_KUSTOMIZE_IMAGES = _table(
    {
        "helm.toolkit.fluxcd.io HelmRelease": ("spec/postRenderers/kustomize/images",),
        "kustomize.toolkit.fluxcd.io Kustomization": ("spec/images",),
    }
)
_IMAGE_REPOSITORY = ("image.toolkit.fluxcd.io", "ImageRepository")
_HELM_RELEASE = ("helm.toolkit.fluxcd.io", "HelmRelease")


class Fields:
    def __init__(self, extra: Sequence[ImageField]) -> None:
        self._extra = [(field, _steps(field.path)) for field in extra]

    def places(self, holder: Holder) -> list[Place]:
        """An object is parsed only if its kind or its text leaves room for an image."""
        item = holder.item
        kind = item.group, item.kind
        found = []
        if item.mentions("image") and (item.mentions("ontainers") or item.mentions("volumes")):
            found += [
                Place(Slot(holder, steps, text))
                for steps, text in _in_pods(item.value)
                if not _is_in_values(kind, steps)
            ]
        for steps, text in _known(item, WELL_KNOWN, str):
            # Crossplane has a default registry of its own.
            is_certain = steps[-1] != "package" or bool(registry_of(text))
            found.append(Place(Slot(holder, steps, text), is_certain=is_certain))
        if kind in _KUSTOMIZE_IMAGES and item.mentions("newName"):
            for steps, entry in _known(item, _KUSTOMIZE_IMAGES, dict):
                name, tag, digest = (
                    Slot.of(holder, (*steps, key), entry.get(key))
                    for key in ("newName", "newTag", "digest")
                )
                found.append(Place(name, tag=tag, digest=digest, is_rule=True))
        for field, path in self._extra:
            if _selects(field, item):
                _refuse_text_on_the_way(field, path, item)
                for steps, value in _at(item.value, path):
                    if isinstance(value, dict):
                        found += values.places_in_field(holder, steps, value)
                    elif isinstance(value, str):
                        found.append(Place(Slot(holder, steps, value)))
        return list({place.name.steps: place for place in found if place.name.text}.values())


def locations(holder: Holder) -> Iterator[Location]:
    item = holder.item
    if (item.group, item.kind) == _IMAGE_REPOSITORY:
        yield Location(Slot.of(holder, ("spec", "image"), item.get("spec.image")), is_image=True)
    elif item.mentions(_OCI) or item.mentions("chart"):
        for steps, url in _known(item, CHART_SOURCES, str):
            if url.startswith(_OCI):
                yield Location(Slot(holder, steps, url), _OCI)
            elif "://" not in url and item.has((*steps[:-1], "chart")):
                yield Location(Slot(holder, steps, url))  # as Argo CD writes an OCI registry


def _is_in_values(kind: tuple[str, str], steps: Steps) -> bool:
    return steps[:2] == ("spec", "values") if kind == _HELM_RELEASE else "valuesObject" in steps


def _selects(field: ImageField, item: Resource) -> bool:
    return (
        field.kind in ("", item.kind)
        and field.group in ("", item.group)
        and field.version in ("", item.api_version.rpartition("/")[2])
    )


def _in_pods(value: Any, at: Steps = ()) -> Iterator[tuple[Steps, str]]:
    for step, child in value.items() if isinstance(value, dict) else enumerate(value):
        if not isinstance(child, dict | list):
            continue
        if isinstance(child, list) and (step in _CONTAINER_LISTS or step == "volumes"):
            path = ("image", "reference") if step == "volumes" else ("image",)
            for steps, image in _at(child, path, (*at, step)):
                if isinstance(image, str):
                    yield steps, image
        else:
            yield from _in_pods(child, (*at, step))


def _known(
    item: Resource, table: dict[tuple[str, str], tuple[str, ...]], wanted: type
) -> Iterator[tuple[Steps, Any]]:
    for path in table.get((item.group, item.kind), ()):
        for steps, value in _at(item.value, path.split("/")):
            if isinstance(value, wanted):
                yield steps, value


def _steps(path: str) -> Sequence[Step]:
    """kustomize's `a/b[]/c`, or else a field path. Both may select, as in `b[name=x]` or `*`."""
    try:
        if path.startswith(("$", "{")) or "[?" in path:
            raise PathError("it is JSONPath; write it like spec/images[]/ref or spec.images[*].ref")
        if "/" not in re.sub(r"\[.*?\]", "", path):
            steps = list(parse_path(path))
        else:
            steps = []
            for part in filter(None, re.split(r"(?<!\\)/(?![^\[]*\])", path)):
                key, bracket, rest = part.removesuffix("[]").replace("\\/", "/").partition("[")
                steps += [key] * bool(key) + [*parse_path(bracket + rest)]
        if not steps:
            raise PathError("it names no field")
    except PathError as error:
        raise ConfigError(f"option fields: cannot follow {path}: {error.message}") from None
    return [Every() if step == "*" else step for step in steps]


def _refuse_text_on_the_way(field: ImageField, path: Sequence[Step], item: Resource) -> None:
    """Unless the field is for any kind, where the same key may mean something else."""
    for length in range(1, len(path)) if field.kind else ():
        for steps, value in _at(item.value, path[:length]):
            if isinstance(value, str) and "\n" in value:
                message = f"the path {field.path} in the option fields leads into this text"
                raise KrmError(
                    f"{message}, where set-image cannot follow it",
                    item,
                    field=format_path(steps),
                    code="invalid-path",
                )


def _at(value: Any, path: Sequence[Step], at: Steps = ()) -> Iterator[tuple[Steps, Any]]:
    """As in kustomize, a path passes through lists without saying so."""
    if isinstance(value, list) and path and isinstance(path[0], str) and path[0].isdecimal():
        yield from _at(value, [int(path[0]), *path[1:]], at)
    elif isinstance(value, list) and (not path or isinstance(path[0], str)):
        for index, element in enumerate(value):
            yield from _at(element, path, (*at, index))
    elif path:
        for step in children(value, path[0]):
            yield from _at(value[step], path[1:], (*at, step))
    else:
        yield at, value
