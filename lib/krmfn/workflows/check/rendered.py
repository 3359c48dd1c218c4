"""The objects that charts render: other objects may refer to them, and they are checked too."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from krmfn.core import annotations
from krmfn.core.resource import Resource
from krmfn.core.results import Result, Results, Severity
from krmfn.core.variables import has_placeholder
from krmfn.giantswarm import idle
from krmfn.helm.output import hook_events
from krmfn.kube.crds import CRD, defined_kind
from krmfn.kube.manifests import Manifest, is_masked
from krmfn.kube.server.questions import Fault, Question
from krmfn.releases.rendered import Rendered
from krmfn.releases.rules import CommandInput, Rule
from krmfn.repo.deployed import Deployed
from krmfn.repo.settings import Settings
from krmfn.workflows.account import Account
from krmfn.workflows.check.chart_results import on_release
from krmfn.workflows.check.coverage import record_fields, release
from krmfn.workflows.check.objects import validate
from krmfn.workflows.check.server import ClusterServer
from krmfn.yaml.data import mapping
from krmfn.yaml.path import parse_path

_UNKNOWN = "${unknown}"  # validate-app does not check a value that holds a placeholder


class ChartObjects:
    """The objects that `releases` install into one cluster. `objects` are those from git."""

    def __init__(
        self, releases: Mapping[Deployed, Rendered], objects: Sequence[Resource], account: Account
    ) -> None:
        self._account = account
        self._releases = releases
        self._objects = objects
        self._made_by = {
            _resource(manifest.shown, each): (each, manifest)
            for each, rendered in releases.items()
            for manifest in (*rendered.objects, *rendered.hooks)
            if _may_be_referred_to(manifest.shown)
        }
        kinds = {(item.group, item.kind) for item in (*objects, *self._made_by)}
        groups = {group for group, _ in kinds}
        crds = (c for each in releases.values() for c in each.definitions(groups.__contains__))
        self.crds = [Resource.from_value(crd) for crd in crds if defined_kind(crd) in kinds]
        """The charts' CRDs for the kinds that the cluster has objects of."""

    @property
    def referable(self) -> list[Resource]:
        """Those that others may refer to. Not an idle App's, or one that git now deploys itself."""
        taken = {item.id for item in self._objects}
        return [
            item
            for item, (each, _) in self._made_by.items()
            if item.id not in taken and not idle.why_idle(each.item)
        ]

    def check(self, server: ClusterServer, settings: Settings) -> Iterator[Result]:
        """One result for each fault of a release, however many of its objects have it."""
        asked = [(each, one) for each in self._releases for one in self._questions(each, server)]
        answers = server.ask([question for _, question in asked])
        sent = [(each, question.new) for each, question in asked]
        judged = {id(made) for (_, made), answer in zip(sent, answers, strict=True) if answer}
        rest = [i for i, (_, made) in self._made_by.items() if i.group and id(made) not in judged]
        crds = [*self.crds, *(i for i in (*self._objects, *settings.given) if i.kind == CRD)]
        results = validate(settings, checked := CommandInput(rest, crds, Rule.STRUCTURE))
        faults = list(self._as_faults(results))
        # A chart's object may lack its namespace, and a kind has a schema for all or for none.
        validated = {name[:2] for name in checked.validated}
        for (each, made), answer in zip(sent, answers, strict=True):
            name, cluster = made.id, each.cluster.name
            record_fields(
                name,
                each.item,
                cluster,
                answer,
                self._account,
                is_validated=name[:2] in validated,
                has_server=server.is_working,
            )
            for fault in answer.faults if answer else ():
                faults.append((each, made, fault, server.severity(fault, name.group)))
        alike: dict[tuple[Deployed, Fault, Severity], list[Manifest]] = {}
        for each, made, fault, severity in faults:
            alike.setdefault((each, *self._weighed(each, made, fault, severity)), []).append(made)
        for (each, fault, severity), manifests in alike.items():
            yield on_release(each, self._releases[each], manifests, fault, severity)

    def _questions(self, each: Deployed, server: ClusterServer) -> Iterator[Question]:
        rendered = self._releases[each]
        has_server = server.is_working
        if rendered.crd_text and not has_server:
            self._account.leave_out(release(each, "crds folder"))
        if rendered.asked.is_any and not has_server:
            self._account.leave_out(release(each, "chart's API lookups"))
        crds = rendered.definitions(bool, templated=False) if has_server else []
        in_folders = (Manifest(crd, crd, template="crds") for crd in crds)
        sender, key = each.sender(), rendered.cache_key
        for index, made in enumerate((*in_folders, *rendered.objects, *rendered.hooks)):
            yield Question(made, sender, each.namespace, source_key=key and f"{key} {index}")

    def _as_faults(self, results: Results) -> Iterator[tuple[Deployed, Manifest, Fault, Severity]]:
        """validate-app's results, in the form of the server's."""
        for result in results:
            if result.item in self._made_by:
                each, made = self._made_by[result.item]
                is_dropped = result.code == "unknown-field" and each.sender() == "helm-client-side"
                steps = tuple(s for s in parse_path(result.field or ()) if isinstance(s, str | int))
                fault = Fault(result.code, steps, result.message, not is_dropped)
                yield each, made, fault, "warning" if is_dropped else result.severity

    def _weighed(
        self, each: Deployed, made: Manifest, fault: Fault, severity: Severity
    ) -> tuple[Fault, Severity]:
        """Adds what the fault means for this release."""
        said = [fault.message]
        if fault.code == "unknown-field" and fault.is_refused:
            said.append("Server-side apply refuses that, so a new install fails")
        elif fault.code == "unknown-field":
            said.append("The API server drops it")
        if severity == "error" and (
            doubt := _why_doubtful(each, self._releases[each], made, fault)
        ):
            severity, said = "warning", [*said, doubt]
        return fault._replace(message=". ".join(said).replace("?.", "?")), severity


def _why_doubtful(
    each: Deployed, rendered: Rendered, manifest: Manifest, fault: Fault
) -> str | None:
    """Why the release may deploy in spite of a refusal."""
    events = hook_events(manifest.shown)
    if events and not any(event.endswith(("install", "upgrade")) for event in events):
        return f"Helm sends it only as a {events[0]} hook"
    if rendered.gaps:
        return "A values layer that cannot be read may correct that"
    # A chart may compute with a placeholder, as `int` does, which leaves no trace of it.
    if fault.code == "invalid-object" and has_placeholder(str(each.private.effective.values)):
        return "That may come from a variable whose value is not in view"
    return None


def _may_be_referred_to(value: Mapping[str, Any]) -> bool:
    """True for a custom object, a ConfigMap or a Secret."""
    group = str(value.get("apiVersion")).rpartition("/")[0]
    is_custom = "." in group and not group.endswith(("authorization.k8s.io", "registration.k8s.io"))
    kind = value.get("kind")
    return isinstance(value.get("metadata"), dict) and (
        kind in ("ConfigMap", "Secret") or (is_custom and kind != CRD)
    )


def _resource(shown: Mapping[str, Any], each: Deployed) -> Resource:
    metadata = {"namespace": each.release.identity.target_namespace} | _with_placeholders(
        shown["metadata"]
    )
    if shown["kind"] not in ("ConfigMap", "Secret"):
        return Resource.from_value(_with_placeholders(shown) | {"metadata": metadata})
    keys = dict.fromkeys(mapping(shown.get("data")), "")
    metadata["annotations"] = {annotations.REDACTED: "true"}
    return Resource.from_value(
        {"apiVersion": "v1", "kind": shown["kind"], "metadata": metadata, "data": keys}
    )


def _with_placeholders(value: Any) -> Any:
    """A copy with a placeholder for each value that is secret or random."""
    if isinstance(value, dict):
        return {key: _with_placeholders(child) for key, child in value.items()}
    if isinstance(value, list):
        return [_with_placeholders(child) for child in value]
    return _UNKNOWN if isinstance(value, str) and is_masked(value) else value
