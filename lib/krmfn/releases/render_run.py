"""Rendering one chart with one set of values, and finding out what in it is random or secret.

A second Helm run with the same values shows what is random. A run with stand-ins for the values
from Secrets shows what depends on those. Only output that this run also gives is ever shown.
"""

import json
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from krmfn.core import cache, programs
from krmfn.flux.post_render import PostRender, PostRenderError
from krmfn.helm.chart_files import ChartFiles, words_in
from krmfn.helm.lookups import Lookup
from krmfn.helm.output import documents, objects_in, split_crds, traced
from krmfn.helm.stand_ins import RenderError, StandInRenderer
from krmfn.helm.template import Helm, HelmError, Request
from krmfn.helm.values.layers import Values
from krmfn.kube import manifests
from krmfn.kube.manifests import RANDOM, Digest, Manifest, Object, identity
from krmfn.kube.secrets import MASK, has_secret
from krmfn.releases.existing import Answer, Existing
from krmfn.releases.rendered import Unrendered
from krmfn.yaml import dump, same

_CLOCK = frozenset({"now", "ago"})
_RANDOM_FUNCTIONS = ("rand", "gen", "uuid", "shuffle", "htpasswd", "bcrypt", "encryptAES")
# A PEM block counts as one line, since two random keys can have some of theirs in common.
_LINE_END = re.compile(r"\n(?! *(?:[A-Za-z0-9+/]+=*$|=+$|-----END ))", re.M)
_CACHE = "renderings-10"  # raise the number whenever the same input would give another entry


class Output(NamedTuple):
    manifests: list[Manifest]  # hooks and tests too
    crd_text: str
    uses_lookup: bool
    uses_capabilities: bool
    key: str = ""  # its key in the cache, if it may be kept there
    lookups: tuple[Answer, ...] | None = None
    is_install_instead: bool = False  # the upgrade failed, perhaps for what `lookup` did not find


class _Printed(NamedTuple):
    crd_text: str  # of the chart's crds folders
    text: str  # the rest, as Helm printed it
    objects: list[Object]  # what post-rendering makes of that
    answers: list[Answer]  # to its lookups


class RenderRun(NamedTuple):
    helm: Helm
    chart: ChartFiles
    request: Request
    post_render: PostRender | None
    stand_ins: Sequence[Values]  # values with the secrets replaced, best first; empty if none
    existing: Existing | None = None  # what `lookup` finds

    def output(self, *, verbatim: bool = False) -> Output | Unrendered:
        """With `verbatim`, each manifest's value is just what Helm gave."""
        key = None if verbatim or self.stand_ins or self.existing else self.key()
        if key and (stored := _load(key)):
            return stored
        try:
            output = self._rendered(verbatim)
        except RenderError as error:
            return self._failure(error)
        is_dated = self._words() & _CLOCK  # a chart that reads the clock must not be cached
        if key and not is_dated and not has_secret([each.shown for each in output.manifests]):
            _store(key, output := output._replace(key=key))
        return output

    def _words(self) -> frozenset[str]:
        """The words in the chart and in the values, since `tpl` runs a value as a template."""
        return self.chart.words.union(words_in(dump(self.request.values).encode()))

    def _rendered(self, verbatim: bool) -> Output:
        words, asked = self._words(), list[Answer]()
        renderer, again = (
            StandInRenderer(partial(self._objects, draw, asked), self.stand_ins) for draw in (0, 1)
        )
        request = self.request._replace(
            check_schema=self.request.check_schema and not self.chart.has_remote_schema
        )
        try:
            first = renderer.render(request)
        except RenderError as error:
            # A chart with `lookup` may fail an upgrade if it finds no passwords. Try an install.
            found_all = self.existing and self.existing.own and all(a.is_certain for a in asked)
            if request.revision == 1 or "lookup" not in words or _is_schema(error) or found_all:
                raise
            request = request._replace(revision=1)
            first = renderer.render(request)
        request = request._replace(check_schema=False, crds=False)
        second = public = first
        if words & _CLOCK or any(word.startswith(_RANDOM_FUNCTIONS) for word in words):
            time.sleep(1 if words & _CLOCK else 0)
            second = again.render(request)
        try:
            public = renderer.render_stand_ins(request) if self.stand_ins else first
        except RenderError:
            public = _Printed("", "", [], [])  # every manifest is then masked in full
        drawn = _manifests(first.objects, second.objects, public.objects, bool(self.existing))
        found = list(self._traced(drawn, first.text))
        if verbatim:
            found = [m._replace(value=value) for m, value in zip(found, first.objects, strict=True)]
        lookups = tuple(self._shown_answers(first, public)) if self.existing else None
        output = Output(found, first.crd_text, "lookup" in words, ".Capabilities" in words)
        is_instead = bool(self.existing) and request.revision != self.request.revision
        return output._replace(lookups=lookups, is_install_instead=is_instead)

    def _shown_answers(self, first: _Printed, public: _Printed) -> Iterator[Answer]:
        """Masks a name that comes from a Secret. A first install cannot find its own objects."""
        is_first = self.existing and not self.existing.own
        made = {(name.kind, name.name) for name in map(identity, first.objects) if is_first}
        safe = {each.lookup for each in public.answers}
        for answer in dict.fromkeys(first.answers):
            lookup = answer.lookup
            if (lookup.kind, lookup.name) not in made:
                masked = lookup._replace(namespace="", name=MASK)
                yield answer if lookup in safe else answer._replace(lookup=masked)

    def _traced(self, found: Iterable[Manifest], text: str) -> Iterator[Manifest]:
        """Adds what only Helm's own text tells. A post-renderer may have mended a flaw."""
        is_patched = self.post_render and self.post_render.kustomizations
        details = {
            identity(value): (() if is_patched else flaws, template)
            for value, flaws, template in traced(text)
        }
        for each in found:
            flaws, template = details.get(identity(each.value), ((), ""))
            yield each._replace(flaws=flaws, template=template)

    def _objects(self, draw: int, asked: list[Answer], request: Request) -> _Printed:
        """`lookup` finds the objects of the same draw. So a run with stand-ins finds stand-ins."""
        draw, start = draw if request.values is self.request.values else 2, len(asked)

        def find(lookup: Lookup) -> list[Object]:
            assert self.existing
            found, answer = self.existing.find(lookup, draw)
            asked.append(answer)
            return found

        printed = self.helm.template(self.chart, request, find if self.existing else None)
        crd_text, rest = split_crds(printed)
        texts = documents(rest)
        objects = self.post_render.apply(texts) if self.post_render else objects_in(texts)
        return _Printed(crd_text, rest, objects, asked[start:])

    def _failure(self, error: RenderError) -> Unrendered:
        is_flux = isinstance(error.original, PostRenderError)
        who = "Flux's post-rendering" if is_flux else f"Helm {self.helm.major}"
        said = str(error.original)  # Helm names the templates that it failed in
        failed = (text for path, text in self.chart.with_subcharts() if f"/{path}:" in said)
        return Unrendered(
            "schema-rejected" if _is_schema(error) else "template-failed",
            f"{who} fails on {self.chart.name} {self.chart.version}{error}",
            self.chart,
            any("lookup" in words_in(text) for text in failed),
        )

    def key(self) -> str:
        request = self.request._replace(integers={})
        asked = json.dumps(
            [request, [*self.request.integers.items()], self.post_render, self.stand_ins]
        )
        is_patched = self.post_render and self.post_render.kustomizations
        versions = self.helm.version, programs.kustomize_version() if is_patched else ""
        return cache.key_of(*versions, self.chart.digest, asked)


def _is_schema(error: RenderError) -> bool:
    return isinstance(error.original, HelmError) and error.original.is_schema


def _manifests(
    first: list[Object], second: list[Object], public: list[Object], keeps_draws: bool
) -> Iterator[Manifest]:
    """From two renderings with the real values, and one with stand-ins if there are any.

    A name may itself be random or secret, so the renderings are matched by their order.
    """
    runs = [
        manifests.numbered(run, lambda v: str(v.get("kind"))) for run in (first, second, public)
    ]
    for place, drawn in runs[0].items():
        draws = drawn, runs[1].get(place, drawn), runs[2].get(place)
        value, repeated = map(manifests.with_decoded_data, draws[:2])
        shown = stable = _common_parts(value, repeated, RANDOM)
        if public is not first:
            shown = _common_parts(stable, draws[2] and manifests.with_decoded_data(draws[2]), MASK)
            shown = shown if isinstance(shown, dict) else _fully_masked(stable)
        shown = manifests.with_secret_data(shown, lambda _: MASK)
        fields = tuple(_random_fields(stable, shown, ())) if stable is not value else ()
        sealed = manifests.with_secret_data(stable, Digest.of)
        yield Manifest(sealed, shown, fields, draws=draws if keeps_draws else ())


def _common_parts(value: Any, other: Any, filler: str, is_top: bool = True) -> Any:
    """`value`, with the filler for each part that `other` does not have too."""
    if same(value, other) or value == RANDOM:
        return value
    if isinstance(value, dict) and isinstance(other, dict):
        if value.keys() <= other.keys() or (is_top and filler == RANDOM):
            return {
                key: _common_parts(v, other.get(key), filler, False) for key, v in value.items()
            }
    elif isinstance(value, list) and isinstance(other, list):
        beside = [*other, *[None] * len(value)]
        return [_common_parts(v, o, filler, False) for v, o in zip(value, beside, strict=False)]
    elif isinstance(value, str) and isinstance(other, str) and "\n" in value:
        known = {RANDOM, *_LINE_END.split(other)}
        runs = groupby(_LINE_END.split(value), known.__contains__)
        return "\n".join(line for is_known, run in runs for line in (run if is_known else [filler]))
    return filler


def _fully_masked(value: Object) -> Object:
    """Masks all but apiVersion and kind, for an object that has no match in the stand-ins' run."""
    return {key: child if key in ("apiVersion", "kind") else MASK for key, child in value.items()}


def _random_fields(value: Any, shown: Any, at: manifests.Field) -> Iterator[manifests.Field]:
    if isinstance(shown, dict | list):
        for step in shown if isinstance(shown, dict) else range(len(shown)):
            yield from _random_fields(value[step], shown[step], (*at, step))
    elif RANDOM in str(value):
        yield at


def _store(key: str, output: Output) -> None:
    crds = cache.key_of(output.crd_text)  # stored once for all releases of a chart
    if cache.load(_CACHE, crds) is None:
        cache.store_data(_CACHE, crds, output.crd_text)
    # Most manifests are shown as they are, and need only one copy.
    entries = [
        (m.value, None if m.shown is m.value else m.shown, *m[2:5]) for m in output.manifests
    ]
    cache.store_data(_CACHE, key, (entries, crds, *output[2:5]))


def _load(key: str) -> Output | None:
    if (stored := cache.load_data(_CACHE, key)) is None:
        return None
    entries, crds, *rest = stored
    if (crd_text := cache.load_data(_CACHE, crds)) is None:
        return None
    found = []
    for value, shown, random, flaws, template in entries:
        details = tuple(map(tuple, random)), tuple((tuple(at), flaw) for at, flaw in flaws)
        found.append(Manifest(value, shown or value, *details, template))
    return Output(found, crd_text, *rest)
