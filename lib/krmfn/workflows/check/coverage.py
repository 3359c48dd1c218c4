"""What a check must answer for, and the entries of its account that no single step makes."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from krmfn.core.resource import Resource, ResourceId
from krmfn.core.results import Result
from krmfn.errors import Position
from krmfn.kube.kinds import is_built_in_group
from krmfn.kube.server.questions import Answer
from krmfn.releases.view import is_release
from krmfn.repo.deployed import Deployed
from krmfn.repo.model import Cluster, Repository
from krmfn.repo.paths import is_within
from krmfn.repo.settings import FILE_NAME
from krmfn.repo.unread_files import UnreadFiles
from krmfn.workflows.account import Account, Subject


def subjects_of(cluster: Cluster) -> Iterator[Subject]:
    yield Subject("cluster", cluster.name, cluster.name)
    yield from (Subject("root", build.root, cluster.name) for build in cluster.builds)
    for item in cluster.objects:
        yield Subject("object", item, cluster.name)
        if is_release(item) and not item.is_local_config:
            yield Subject("release", item, cluster.name)


def release(each: Deployed, noun: str = "release") -> Subject:
    return Subject(noun, each.item, each.cluster.name)


def is_no_fault(reason: Result) -> bool:
    """Whether a gap's reason only says what was not checked, and calls for no correction."""
    # A missing path may be in another repository, but is often a typo, so it stays a warning.
    is_doubtful = reason.code == "root-elsewhere" and reason.severity == "warning"
    return reason.severity != "error" and not is_doubtful


def record_fields(
    name: ResourceId,
    holder: Resource,
    cluster: str,
    answer: Answer | None,
    account: Account,
    *,
    is_validated: bool,
    has_server: bool,
) -> None:
    """Records the fields of an object that nothing has judged. `holder` is it, or its release."""
    if answer and answer.is_partial:
        account.leave_out(Subject("object's unknown values", (holder, name), cluster))
    elif not (answer or is_validated):
        origin = "built-in" if is_built_in_group(name.group) else "custom"
        subject = Subject(f"{origin} object's fields", (holder, name), cluster)
        if has_server and origin == "built-in":
            message = f"the API server gave no verdict on {name}"
            account.pass_over(subject, Result("info", "not-examined", message, holder))
        else:
            account.leave_out(subject)


def record_unread(
    cluster: Cluster, read: Collection[Deployed], found: Sequence[Result], account: Account
) -> None:
    """Records what the cluster's objects deploy that was neither built nor given to Helm."""
    errors = {each.item.id: each for each in found if each.item and each.severity == "error"}
    is_read = {each.item for each in read}
    for item in cluster.objects:
        if is_release(item) and item not in is_read and item.id in errors:
            account.pass_over(Subject("release", item, cluster.name), errors[item.id])
    for item, reason in cluster.repository.unfollowed(cluster.builds):
        result = reason.cause or reason
        if result.code == "invalid-object":  # validate-app names the field more exactly
            result = errors.get(item.id, result)
        else:
            field = result.field or ("spec.path" if item.has("spec.path") else None)
            result = replace(result, item=item, location=None, field=field)
        account.pass_over(Subject("root", item, cluster.name), result)


def record_files(repository: Repository, roots: Sequence[str], account: Account) -> None:
    """Records what belongs to no cluster."""
    for result in repository.file_findings:
        account.pass_over(Subject("file", result), result)
    unread = UnreadFiles(repository)
    reported = {each.position.file for each in repository.file_findings if each.written_at}
    for file in (f for f in unread.manifests() if repository.workspace.shown(f) not in reported):
        if roots and not any(is_within(file, folder) for folder in roots):
            continue
        if doubt := unread.is_deployable(file) and unread.doubt_about(file):
            message = f"no root reads this file, but {doubt}; list the clusters in {FILE_NAME}"
            at = Position(repository.workspace.shown(file))
            reason = Result("info", "not-examined", message, written_at=at)
            account.pass_over(Subject("file", file), reason)
        else:
            account.leave_out(Subject("unused file", file))
    for (name, identity), (reason, _) in repository.reasons.items():
        cluster = next((each for each in repository.clusters if each.id == name), None)
        if cluster is None:  # its Kustomization is only given, or is the cluster's only object
            account.pass_over(Subject("root", identity, str(name)), reason.cause or reason)
