"""Telling the user what rendering has shown."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from krmfn.core import annotations
from krmfn.core.results import Results, listed
from krmfn.giantswarm.values import PLATFORM_HELM
from krmfn.helm.chart_files import words_in
from krmfn.helm.output import RESOURCE_POLICY
from krmfn.helm.values.layers import describe_gaps
from krmfn.kube.manifests import ABSENT, Change
from krmfn.releases.rendered import Rendered, Unrendered
from krmfn.releases.rendering import NEWEST_HELM
from krmfn.workflows.account import Subject
from krmfn.workflows.migrate.acceptance import Acceptance
from krmfn.workflows.migrate.effects import hooks_to_run
from krmfn.workflows.migrate.helm_records import with_content
from krmfn.workflows.migrate.plan import Move
from krmfn.workflows.migrate.release_settings import Setting
from krmfn.workflows.migrate.render_comparison import Compared, is_failure
from krmfn.workflows.migrate.render_outcome import CAUSES, RenderOutcome
from krmfn.yaml import format_path

_MOST_SHOWN = 60
# Warnings of possible differences, which a comparison of the manifests makes obsolete.
GUESSES = ("values-large-number", "chart-version-digest")
_KEEP_FIRST = (
    f"To keep the object, annotate it {RESOURCE_POLICY}=keep in the cluster before you adopt. "
)
_NO_SETTING = (
    "No HelmRelease setting gets that through. Change the App's values or its chart's version so "
    f"that it no longer happens, or annotate the App {annotations.SKIP} to leave it on the platform"
)


def verdict_of(
    move: Move, found: Compared, assumed_kube: str | None, why_no_server: str
) -> RenderOutcome:
    """`assumed_kube` is the Kubernetes version, if no snapshot tells what the cluster serves."""
    sides = [found.platform, *found.flux]
    rendered = [side for side in sides if isinstance(side, Rendered)]
    verdict = RenderOutcome(
        move.account,
        Subject("App's manifests", move),
        differences=list(found.differences),
        pins=list(found.pinned),
        settings=list(found.settings),
        fails=_failure(found) is not None,
    )
    if len(rendered) < len(sides):
        verdict.add_limits([next(side.message for side in sides if isinstance(side, Unrendered))])
        return verdict
    flux, knows_helm = rendered[-1], not found.job.context.flux.is_assumed
    move.account.examine(verdict.subject)
    if doubt := _lookup_doubt(flux, found, why_no_server):
        verdict.hangs_on_lookup = True
        verdict.add_limits([doubt])
    elif flux.open_lookups:
        asked = listed(flux.open_lookups)
        verdict.add_limits(
            [f"its chart looks up {asked}, and what your cluster has is not in view"]
        )
    verdict.add_limits(_limits(rendered, assumed_kube, knows_helm))
    if not knows_helm and any(each.cause == "helm" for each in verdict.blocking):
        verdict.add_limits(
            ["your Flux is not in view; if it is older than 2.8, pass --flux-version"]
        )
    verdict.hooks = [str(hook.id) for hook in hooks_to_run(flux, found.job)]
    if found.job.revision > 1:
        verdict.random = list(found.random)
    return verdict


def report(verdict: RenderOutcome, found: Compared, acceptance: Acceptance) -> None:
    move = acceptance.move
    if verdict.is_compared:
        is_whole = isinstance(found.platform, Rendered) and not found.platform.gaps
        withdraw(move, *GUESSES, *(["values-unproven"] if is_whole else []))
    results = move.findings
    floats = listed([format_path(path) for path in found.unpinned])
    offers = "".join(f"{offer(setting)}. " for setting in found.unset)
    if failure := _failure(found):
        remedy = f"It needs {floats} as an integer. {CAUSES['integers'][1]}"
        remedy = remedy if floats else offers.removesuffix(". ") or _NO_SETTING
        if failure.reason == "version-missing":
            remedy = "Correct its version or its source"
        message = f"Flux could not deploy it: {failure.message.rstrip('.')}. {remedy}"
        results.error(message, code="render-fails")
    elif not verdict.is_compared or verdict.hangs_on_lookup:
        message = f"nothing shows that its manifests stay the same: {'; '.join(verdict.limits)}"
        results.warning(message, code="render-unproven")
    elif verdict.limits:
        message = f"its manifests were compared, but {'; '.join(verdict.limits)}"
        results.warning(message, code="render-unproven")
    if verdict.blocking and not verdict.fails:
        is_unseen = any(each.cause == "unseen-object" for each in verdict.blocking)
        unseen = found.flux[-1].open_lookups if isinstance(found.flux[-1], Rendered) else []
        details = listed([*map(format_path, found.unpinned), *(unseen if is_unseen else ())])
        _report_differences(verdict, acceptance, details, offers)
    _report_harmless(verdict, results)
    _report_random(verdict, acceptance)
    if verdict.pins:
        results.info(
            f"its chart needs {listed([format_path(path) for path in verdict.pins])} as an "
            "integer, so the HelmRelease pins that through targetPath",
            code="integers-pinned",
        )
    for setting in verdict.settings:
        results.info(f"the HelmRelease sets {setting}. {setting.reason}", code="setting-added")
    if verdict.hooks:
        message = f"adoption is a Helm upgrade, which runs the hooks {listed(verdict.hooks)}"
        results.warning(message, code="hooks-run")


def offer(setting: Setting) -> str:
    return (
        f"From Flux {setting.since} on, {setting} in the HelmRelease repairs that. If your cluster "
        "runs such a Flux, pass --flux-version, and migrate sets it"
    )


def withdraw(move: Move, *codes: str) -> None:
    """Remove the findings with these codes, once rendering has settled them."""
    said, move.findings = move.findings, Results()
    move.findings.extend(finding for finding in said if finding.code not in codes)


def _report_differences(
    verdict: RenderOutcome, acceptance: Acceptance, details: str, offers: str
) -> None:
    worst, *others = blocking = verdict.blocking
    more = f", and {len(others)} more (see --report)" if others else ""
    deleted = [with_content(each.change.object) for each in blocking if each.effect == "delete"]
    effect = f"{_described(worst.change)}{more}. {worst.consequence}"
    if deleted:
        more = f", and make {len(blocking) - len(deleted)} more changes (see --report)"
        effect = f"delete {listed(deleted)}{more * (len(blocking) > len(deleted))}"
    causes = [CAUSES[cause] for cause in dict.fromkeys(each.cause for each in blocking)]
    fact = (
        f"Flux would {effect}. "
        f"Cause: {'; '.join(reason for reason, _ in causes)}{f' ({details})' if details else ''}"
    )
    remedies = "".join(f"{remedy}. " for _, remedy in causes if remedy) + offers
    remedies += _KEEP_FIRST * any(e.effect == "delete" and e.cause != "hook" for e in blocking)
    if acceptance.move.stage and any(each.cause in ("integers", "version") for each in blocking):
        remedies += "Only --write can repair this, so run --back-out and then --write again. "
    remedies += "To go on with this difference"
    verdict.is_accepted = acceptance.require(
        verdict.token, fact, remedies, "render-differs", is_in_place=verdict.is_in_place
    )


def _report_harmless(verdict: RenderOutcome, results: Results) -> None:
    kept, texts = (
        list(
            dict.fromkeys(
                each.change.object for each in verdict.differences if each.effect == effect
            )
        )
        for effect in ("keep", "reformat")
    )
    if kept:
        results.warning(
            f"adoption takes {listed(kept)} out of the release. Helm keeps that in the cluster, "
            f"because of {RESOURCE_POLICY}: keep, and no longer updates it",
            code="object-kept",
        )
    if texts:
        results.info(
            f"Flux writes a YAML or JSON text in {listed(texts, 3)} in another form, which holds "
            "the same data",
            code="text-reformatted",
        )


def _report_random(verdict: RenderOutcome, acceptance: Acceptance) -> None:
    said = "its chart draws {} at random, so adoption changes that, as any upgrade does"
    if blocking := [each for each in verdict.random if each.blocks]:
        remedy = "To keep a password or certificate, set it in the values first. To go on anyway"
        fact = said.format(listed(sorted(blocking, key=lambda each: not each.restarts)))
        acceptance.require(verdict.random_token, fact, remedy, "render-random")
    elif verdict.random:
        acceptance.move.findings.warning(said.format(listed(verdict.random)), code="render-random")


def _lookup_doubt(flux: Rendered, found: Compared, why_no_server: str) -> str | None:
    """Why the objects that Flux renders may be others in the real cluster."""
    unseen = f"{listed(flux.open_lookups) or 'an object'}, which is not in view"
    if flux.is_install_instead:
        return (
            f"its chart fails as an upgrade here, so an install was compared. It looks up {unseen}"
        )
    if found.unsure is None:
        return f"its chart reads the content of {unseen}"
    if found.unsure:
        return f"what its chart makes of {listed(found.unsure, 3)} depends on {unseen}"
    if not (why_no_server and flux.lookups):
        return None
    files = flux.files.with_subcharts()
    templates = tuple(path for path, text in files if "lookup" in words_in(text))
    users = [each.id for each in flux.objects if each.template.endswith(templates)]
    return (
        f"its chart looks up {listed([each.lookup for each in flux.lookups])}"
        f"{f' to make {listed(users, 3)}' if users else ''}, and no API server tried the upgrade: "
        f"{why_no_server}"
    )


def _described(change: Change) -> str:
    if not change.field:
        return f"{'add' if change.old is ABSENT else 'delete'} {change.object}"
    old, new = change.old, change.new
    if isinstance(old, str) and isinstance(new, str) and len(old) > _MOST_SHOWN:
        common = next((n for n, char in enumerate(old) if new[n : n + 1] != char), len(old))
        start = max(0, common - _MOST_SHOWN // 3)
        old, new = ("..." * bool(start) + text[start:] for text in (old, new))
    old, new = _brief(old), _brief(new)
    values = f" from {old} to {new}" if old != new else ""
    return f"change {change.path} of {change.object}{values}"


def _brief(value: Any) -> str:
    text = "nothing" if value is ABSENT else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _MOST_SHOWN else f"{text[: _MOST_SHOWN - 4]}...{text[-1]}"


def _failure(found: Compared) -> Unrendered | None:
    """Flux's failure, if any. If the App fails to render too, only a missing version counts.

    Any other failure of both sides may be krmfn's own fault.
    """
    for flux in found.flux:
        if isinstance(flux, Unrendered):
            is_own = isinstance(found.platform, Rendered) and is_failure(flux)
            if is_own or flux.reason == "version-missing":
                return flux
    return None


def _limits(sides: Sequence[Rendered], assumed: str | None, knows_helm: bool) -> Iterator[str]:
    if gaps := describe_gaps(sides[0].gaps or sides[-1].gaps):
        yield f"without {gaps}, whose numbers may matter too (give 'krmfn snapshot --secrets')"
    missing = {side.missing_helm for side in sides}
    if not knows_helm:
        missing |= {PLATFORM_HELM, NEWEST_HELM} - {side.helm for side in sides[1:]}
    for major in sorted(filter(None, missing)):
        yield f"not with Helm {major}; put that on the PATH as helm{major}"
    if sides[0].uses_capabilities and assumed:
        yield (
            f"its chart asks what the cluster serves, and Kubernetes {assumed} "
            "without CRDs was assumed; a snapshot of its cluster settles that"
        )
