"""Telling the user what rendering has shown."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from krmfn.core.results import Results, listed
from krmfn.giantswarm.values import PLATFORM_HELM
from krmfn.helm.values.layers import describe_gaps
from krmfn.kube.manifests import ABSENT, Change, restarts_pods
from krmfn.releases.rendered import Rendered, Unrendered
from krmfn.releases.rendering import NEWEST_HELM
from krmfn.workflows.account import Subject
from krmfn.workflows.migrate.plan import Move
from krmfn.workflows.migrate.render_comparison import Compared, is_failure, upgrade_hooks
from krmfn.workflows.migrate.render_outcome import CAUSES, RenderOutcome
from krmfn.yaml import format_path

_MOST_SHOWN = 60
# Warnings of possible differences, which a comparison of the manifests makes obsolete.
_GUESSES = ("values-large-number", "chart-version-digest")


def verdict_of(
    move: Move, found: Compared, *, knows_cluster: bool, knows_helm: bool, kube_version: str
) -> RenderOutcome:
    sides = [found.platform, *found.flux]
    rendered = [side for side in sides if isinstance(side, Rendered)]
    verdict = RenderOutcome(
        move.account,
        Subject("App's manifests", move),
        differences=list(found.differences),
        pins=list(found.pinned),
        fails=_failure(found) is not None,
    )
    if len(rendered) < len(sides):
        verdict.add_limits([next(side.message for side in sides if isinstance(side, Unrendered))])
        return verdict
    move.account.examine(verdict.subject)
    verdict.add_limits(_limits(rendered, None if knows_cluster else kube_version, knows_helm))
    if not knows_helm and any(each.cause == "helm" for each in found.differences):
        verdict.add_limits(
            ["your Flux is not in view; if it is older than 2.8, pass --flux-version"]
        )
    flux = rendered[-1]
    verdict.hooks = [str(hook.id) for hook in upgrade_hooks(flux)]
    for each in flux.objects:
        for field in each.random:
            note = " (pods restart)" if restarts_pods(each.id.kind, field) else ""
            verdict.random.append(f"{each.id} {format_path(field)}{note}")
    return verdict


def report(move: Move, verdict: RenderOutcome, found: Compared) -> None:
    if verdict.is_compared:
        is_whole = isinstance(found.platform, Rendered) and not found.platform.gaps
        withdraw(move, *_GUESSES, *(["values-unproven"] if is_whole else []))
    results = move.findings
    floats = listed([format_path(path) for path in found.unpinned])
    if failure := _failure(found):
        remedy = f"It needs {floats} as an integer. {CAUSES['integers'][1]}"
        remedy = remedy if floats else "Correct the chart or its source first"
        message = f"Flux could not deploy it: {failure.message.rstrip('.')}. {remedy}"
        results.error(message, code="render-fails")
    elif not verdict.is_compared:
        message = f"nothing shows that its manifests stay the same: {verdict.limits[0]}"
        results.warning(message, code="render-unproven")
    elif verdict.limits:
        message = f"its manifests were compared, but {'; '.join(verdict.limits)}"
        results.warning(message, code="render-unproven")
    if verdict.differences:
        _report_differences(move, verdict, floats)
    if verdict.pins:
        results.info(
            f"its chart needs {listed([format_path(path) for path in verdict.pins])} as an "
            "integer, so the HelmRelease pins that through targetPath",
            code="integers-pinned",
        )
    if verdict.hooks:
        message = f"adoption is a Helm upgrade, which runs the hooks {listed(verdict.hooks)}"
        results.warning(message, code="hooks-run")
    if verdict.random:
        results.warning(
            f"its chart draws {listed(verdict.random)} at random, so adoption may change that, "
            "as any upgrade does; to keep a password or certificate, set it in the values first",
            code="render-random",
        )


def withdraw(move: Move, *codes: str) -> None:
    """Remove the findings with these codes, once rendering has settled them."""
    said, move.findings = move.findings, Results()
    move.findings.extend(finding for finding in said if finding.code not in codes)


def _report_differences(move: Move, verdict: RenderOutcome, floats: str) -> None:
    ranked = sorted(verdict.differences, key=lambda each: not each.change.restarts)
    more = f", and {len(ranked) - 1} more (see --report)" if len(ranked) > 1 else ""
    causes = [CAUSES[cause] for cause in dict.fromkeys(each.cause for each in ranked)]
    said = (
        f"Flux would {_described(ranked[0].change)}{more}. "
        f"{'Pods would restart' if ranked[0].change.restarts else 'No pod would restart'}. "
        f"Cause: {'; '.join(reason for reason, _ in causes)}{f' ({floats})' if floats else ''}"
    )
    if verdict.is_accepted:
        move.findings.warning(f"you accepted that {said}", code="render-accepted")
        return
    remedies = "".join(f"{remedy}. " for _, remedy in causes if remedy)
    if move.stage and any(each.cause in ("integers", "version") for each in ranked):
        remedies += "Only --write can repair this, so run --back-out and then --write again. "
    message = f"{said}. {remedies}To go on with this difference, pass --accept {move.name}"
    move.findings.error(message, code="render-differs")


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
    if sides[0].uses_lookup:
        yield "its chart uses lookup, which finds nothing here"
    if sides[0].uses_capabilities and assumed:
        yield (
            f"its chart asks what the cluster serves, and Kubernetes {assumed} "
            "without CRDs was assumed; a snapshot of its cluster settles that"
        )
