"""Flux objects that fit their schema, but that a CRD's CEL rule or a controller rejects.

No message quotes a URL, which may hold a password.
"""

import re
from collections.abc import Callable, Iterator
from urllib.parse import urlsplit

from krmfn import Resource, ResourceList
from krmfn.core.variables import has_placeholder
from krmfn.flux import helmrelease, kustomization, sources
from krmfn.helm.versions import parse_range
from krmfn.kube.names import DNS_LABEL, DNS_SUBDOMAIN
from krmfn.kube.schema.structural import is_open
from krmfn.yaml import Path
from krmfn_functions.validate_app.findings import Findings

_Faults = Iterator[tuple[Path, str]]
_TextRule = Callable[[str], str | None]

_REMOTE_PATHS = ("/", "file:///", "git::", "git@", "gh:", "ssh://", "http://", "https://")


def check_refusals(item: Resource, resources: ResourceList, findings: Findings) -> None:
    def report(faults: _Faults, code: str) -> None:
        for field, problem in faults:
            if not findings.has_error_at(item, field):
                findings.error(problem, item, field=field, code=code)

    if item.kind == sources.HELM_REPOSITORY and str(item.get("spec.url")).startswith("file://"):
        message = "krmfn can read a file:// repository, but Flux cannot; use it only for trials"
        findings.warning(message, item, field="spec.url", code="controller-refuses")
        return
    report(_of_texts(item, _CRD_RULES), "invalid-object")
    report(_of_combinations(item), "invalid-object")
    report(_of_texts(item, _CONTROLLER_RULES), "controller-refuses")
    report(_of_settings(item, resources), "controller-refuses")


def _matching(pattern: str, problem: str) -> _TextRule:
    return lambda text: None if re.fullmatch(pattern, text, re.S | re.A) else problem


def _scheme(*schemes: str) -> _TextRule:
    starts = [f"{scheme}://" for scheme in schemes]
    return _matching(f"({'|'.join(starts)}).*", f"must start with {' or '.join(starts)}")


def _range(text: str) -> str | None:
    is_range = parse_range(text) is not None
    return None if is_range else "is not a version or a range, such as 1.2.3, 1.x or >=1.2 <2"


def _expression(text: str) -> str | None:
    from krmfn.kube.schema.patterns import compiled  # slow to import

    return None if compiled(text) else "is not a regular expression that Go can compile"


def _release_name(text: str) -> str | None:
    if len(text) <= helmrelease.MAX_RELEASE_NAME and re.fullmatch(DNS_SUBDOMAIN, text):
        return None
    return (
        f"Helm refuses this release name; use at most {helmrelease.MAX_RELEASE_NAME} lower-case "
        "letters, digits, '-' and '.', with a letter or digit at each end"
    )


def _repository(text: str) -> str | None:
    """Check an image or artifact name without tag or digest, as go-containerregistry does."""
    host, slash, path = text.partition("/")
    if not slash or not (host == "localhost" or re.search("[.:]", host)):
        path = text
    if "://" in text:
        return "must not have a scheme before the registry's name"
    if re.search("[:@]", path):
        return "must name only the repository; remove the tag or digest"
    if not re.fullmatch(r"[a-z0-9_./-]{1,255}", path):
        return "must name a repository in lower-case letters, digits, '_', '-', '.' and '/'"
    return None


def _port(text: str) -> str | None:
    try:
        _ = urlsplit(text).port
    except ValueError:
        return "has a ':' after the host and no port number; put a '/' between host and path"
    return None


def _component(text: str) -> str | None:
    is_remote = text.lower().startswith((*_REMOTE_PATHS, "github.com/", "github.com:"))
    return "must be a relative path within the source" if is_remote else None


_NAMESPACE = _matching(
    rf"(?=.{{1,63}}\Z){DNS_LABEL}",
    "is no namespace: use at most 63 lower-case letters, digits and '-'",
)
_NAME = _matching(
    rf"(?=.{{1,253}}\Z){DNS_SUBDOMAIN}",
    "must be at most 253 lower-case letters, digits, '-' and '.'",
)
_POINTER = _matching("(/.*)?", "must be a JSON pointer, such as /spec/replicas")

# Rules for string fields, by kind and path: first those of the CRDs, then those of the controllers.
_CRD_RULES: dict[str, dict[str, _TextRule]] = {
    "": {"metadata.name": _NAME, "metadata.namespace": _NAMESPACE},
    helmrelease.KIND: {
        "spec.valuesFrom[*].valuesKey": _matching(
            r"[-.\w]{1,253}", "must be a key of letters, digits, '-', '_' and '.'"
        ),
        "spec.valuesFrom[*].targetPath": _matching(
            r"(?=.{1,250}\Z)([-\w.\\/]|\[\d{1,5}\])+",
            "must be a path such as a.b[0].c, of at most 250 letters, digits and - _ . / \\",
        ),
    },
    sources.GIT_REPOSITORY: {"spec.url": _scheme("https", "http", "ssh")},
    sources.HELM_REPOSITORY: {"spec.url": _scheme("https", "http", "oci")},
    sources.OCI_REPOSITORY: {"spec.url": _scheme("oci")},
}
_CONTROLLER_RULES: dict[str, dict[str, _TextRule]] = {
    helmrelease.KIND: {
        "spec.releaseName": _release_name,
        "spec.targetNamespace": _NAMESPACE,
        "spec.storageNamespace": _NAMESPACE,
        "spec.driftDetection.ignore[*].paths[*]": _POINTER,
    },
    kustomization.KIND: {"spec.targetNamespace": _NAMESPACE, "spec.components[*]": _component},
    sources.GIT_REPOSITORY: {"spec.url": _port, "spec.ref.semver": _range},
    sources.HELM_REPOSITORY: {"spec.url": _port},
    sources.OCI_REPOSITORY: {
        "spec.url": lambda url: _repository(url.removeprefix("oci://")),
        "spec.ref.digest": _matching(
            r"sha\d+:[0-9a-f]{64,128}", "must be sha256: and 64 hex digits"
        ),
        "spec.ref.semver": _range,
        "spec.ref.semverFilter": _expression,
        "spec.ref.tag": _matching(
            r"\w[-.\w]{0,127}",
            "is not a tag that a registry can have; write '+' as '_', and put a range in semver",
        ),
    },
    "ImageRepository": {"spec.image": _repository, "spec.exclusionList[*]": _expression},
    "ImagePolicy": {"spec.policy.semver.range": _range, "spec.filterTags.pattern": _expression},
}
# Flux never reads the first field if one of the others is set.
_OVERRIDDEN_BY = {
    "spec.ref.tag": ("spec.ref.digest", "spec.ref.semver"),
    "spec.ref.semver": ("spec.ref.digest", "spec.ref.commit", "spec.ref.name"),
    "spec.ref.semverFilter": ("spec.ref.digest",),
}


def _of_texts(item: Resource, rules: dict[str, dict[str, _TextRule]]) -> _Faults:
    for path, rule in (rules.get("", {}) | rules.get(item.kind, {})).items():
        for field, text in item.find(path):
            if not (text and isinstance(text, str)) or is_open(text):
                continue
            if (problem := rule(text)) and not any(map(item.get, _OVERRIDDEN_BY.get(path, ()))):
                yield field, problem


def _of_combinations(item: Resource) -> _Faults:
    def has(field: str) -> bool:
        return item.get(f"spec.{field}") is not None

    if item.kind == helmrelease.KIND and has("chart") == has("chartRef"):
        field = "spec.chartRef" if has("chartRef") else "spec"
        yield field, "a HelmRelease must have exactly one of chart and chartRef"
    if has("kubeConfig") and has("kubeConfig.secretRef") == has("kubeConfig.configMapRef"):
        yield "spec.kubeConfig", "must have exactly one of secretRef and configMapRef"
    for action in ("install", "upgrade") if item.kind == helmrelease.KIND else ():
        is_remedy = item.get(f"spec.{action}.strategy.name") == "RemediateOnFailure"
        if is_remedy and has(field := f"{action}.strategy.retryInterval"):
            yield f"spec.{field}", "goes only with the strategy RetryOnFailure"
    if item.kind == "ImagePolicy":
        policy = item.get("spec.digestReflectionPolicy")
        if has("interval") != (policy == "Always") and not is_open(policy):
            field = "spec.interval" if has("interval") else "spec.digestReflectionPolicy"
            yield field, "set interval and digestReflectionPolicy: Always together, or neither"


def _of_settings(item: Resource, resources: ResourceList) -> _Faults:
    url = str(item.get("spec.url", ""))
    if item.kind == helmrelease.KIND:
        name = helmrelease.identity(item, None).release_name or ""
        is_badly_shortened = item.name and not item.get("spec.releaseName") and ".-" in name[39:41]
        if is_badly_shortened and not has_placeholder(name):
            yield "metadata.name", "Flux shortens it to a name that Helm refuses; set releaseName"
        yield from _of_version(item, "spec.chart.spec", resources)
    elif item.kind == "HelmChart":
        yield from _of_version(item, "spec", resources)
    elif item.kind == sources.HELM_REPOSITORY and not is_open(kind := item.get("spec.type")):
        if (
            "://" in url
            and url.startswith("oci://") != (kind == "oci")
            and not is_open(url[: url.index(":")])
        ):
            yield "spec.url", "a URL that starts with oci:// and 'type: oci' go only together"
    elif item.kind == sources.GIT_REPOSITORY and not item.get("spec.secretRef"):
        if url.startswith("ssh://"):
            yield "spec.url", "an ssh:// URL needs a secretRef with the identity and known_hosts"
        if item.get("spec.provider") == "github":
            yield "spec.provider", "the provider github needs a secretRef with the app's key"
    elif item.kind == "ImagePolicy" and item.get("spec.policy") == {}:
        yield "spec.policy", "must have one of semver, alphabetical and numerical"


def _of_version(item: Resource, at: str, resources: ResourceList) -> _Faults:
    """Check a HelmRepository chart's version. An OCI tag such as `latest` is allowed.

    Other sources are not checked, because a chart in git has its own version.
    """
    version = item.get(f"{at}.version")
    if isinstance(version, str) and not is_open(version) and (problem := _range(version)):
        kind, name, namespace = (
            helmrelease.text_at(item, f"{at}.sourceRef.{key}")
            for key in ("kind", "name", "namespace")
        )
        source = resources.find(kind, name, namespace or item.namespace, group=sources.GROUP)
        may_be_tag = re.fullmatch(r"[-+.\w]+", version) and (
            not source or source.get("spec.type") == "oci"
        )
        if kind == sources.HELM_REPOSITORY and not may_be_tag:
            yield f"{at}.version", problem
