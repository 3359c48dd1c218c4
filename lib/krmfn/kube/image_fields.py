"""The fields of Kubernetes objects that hold images."""

from collections.abc import Iterator, Sequence
from typing import Any

from krmfn.yaml import Steps
from krmfn.yaml.path import Step, children

_CONTAINER_LISTS = frozenset(("containers", "initContainers", "ephemeralContainers"))


def _images(*parents: str) -> tuple[str, ...]:
    return tuple(f"{parent}/image" for parent in parents)


def _tekton(*tasks: str) -> tuple[str, ...]:
    parts = ("steps", "sidecars", "stepTemplate")
    return _images(*(f"{task}/{part}" for task in tasks for part in parts))


def _argo(spec: str) -> tuple[str, ...]:
    templates, parts = ("templates", "templateDefaults"), ("container", "script", "sidecars")
    return _images(*(f"{spec}/{template}/{part}" for template in templates for part in parts))


def by_kind(rows: dict[str, tuple[str, ...]]) -> dict[tuple[str, str], tuple[str, ...]]:
    """Turn a table whose keys are "GROUP KIND KIND ..." into one by (group, kind)."""
    return {(key.split()[0], kind): rows[key] for key in rows for kind in key.split()[1:]}


WELL_KNOWN = by_kind(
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


def images_in(value: dict[str, Any]) -> Iterator[str]:
    """Every image that one object names, in pod specs at any depth and in known custom kinds."""
    kind = str(value.get("apiVersion", "")).rpartition("/")[0], str(value.get("kind"))
    found = dict(in_pods(value))
    for path in WELL_KNOWN.get(kind, ()):
        found |= at_path(value, path.split("/"))
    for steps, image in found.items():
        if image and isinstance(image, str) and not is_in_values(kind, steps):
            yield image


def is_in_values(kind: tuple[str, str], steps: Steps) -> bool:
    """Whether the field is among Helm values, where only the chart knows what it means."""
    is_release = kind == ("helm.toolkit.fluxcd.io", "HelmRelease")
    return steps[:2] == ("spec", "values") if is_release else "valuesObject" in steps


def in_pods(value: Any, at: Steps = ()) -> Iterator[tuple[Steps, str]]:
    for step, child in value.items() if isinstance(value, dict) else enumerate(value):
        if not isinstance(child, (dict, list)):
            continue
        if isinstance(child, list) and (step in _CONTAINER_LISTS or step == "volumes"):
            path = ("image", "reference") if step == "volumes" else ("image",)
            for steps, image in at_path(child, path, (*at, step)):
                if isinstance(image, str):
                    yield steps, image
        else:
            yield from in_pods(child, (*at, step))


def at_path(value: Any, path: Sequence[Step], at: Steps = ()) -> Iterator[tuple[Steps, Any]]:
    """Yield what is at a path. As in kustomize, a key applies to each element of a list."""
    if isinstance(value, list) and path and isinstance(path[0], str) and path[0].isdecimal():
        yield from at_path(value, [int(path[0]), *path[1:]], at)
    elif isinstance(value, list) and (not path or isinstance(path[0], str)):
        for index, element in enumerate(value):
            yield from at_path(element, path, (*at, index))
    elif path:
        for step in children(value, path[0]):
            yield from at_path(value[step], path[1:], (*at, step))
    else:
        yield at, value
