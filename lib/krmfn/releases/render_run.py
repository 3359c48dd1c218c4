"""Rendering one chart with one set of values, and finding out what in it is random or secret.

Helm runs again to see what changes by itself, and with stand-ins for the values from Secrets to
see what changes with those. Only what the stand-ins also give is ever shown.
"""

import base64
import json
import re
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

from krmfn.core import cache, programs
from krmfn.errors import YamlError
from krmfn.flux.post_render import PostRender, PostRenderError
from krmfn.helm.chart_files import ChartFiles, words_in
from krmfn.helm.output import documents, objects_in, split_crds
from krmfn.helm.template import Helm, HelmError, Request
from krmfn.helm.values.layers import Values
from krmfn.kube import manifests
from krmfn.kube.manifests import Manifest, Object
from krmfn.kube.secrets import MASK
from krmfn.releases.rendered import RANDOM, Unrendered
from krmfn.yaml import dump, same

_CLOCK = frozenset({"now", "ago"})
_DRAWING = ("rand", "gen", "uuid", "shuffle", "htpasswd", "bcrypt", "encryptAES")
# A PEM block counts as one line, since two random keys can have some of theirs in common.
_LINE_END = re.compile(r"\n(?! *(?:[A-Za-z0-9+/]+=*$|=+$|-----END ))", re.M)
_FAILURES = (HelmError, PostRenderError, YamlError)
_CACHE = "renderings"
_FORMAT = "4"  # change it whenever the same input would give another entry


class Output(NamedTuple):
    manifests: list[Manifest]  # hooks and tests too
    crd_text: str
    uses_lookup: bool
    uses_capabilities: bool


class Run(NamedTuple):
    helm: Helm
    chart: ChartFiles
    request: Request
    post_render: PostRender | None
    stand_ins: Sequence[Values]  # if any value is from a Secret: other values, the best first

    def output(self, *, verbatim: bool = False) -> Output | Unrendered:
        """With `verbatim`, each manifest's value is just what Helm gave."""
        key = None if verbatim or self.stand_ins else self._key()
        if key and (stored := _load(key)):
            return stored
        try:
            output = self._rendered(verbatim)
        except _FAILURES as error:
            if isinstance(error, YamlError) and error.code == "limit-exceeded":
                raise
            return self._failure(error)
        if key and not self._words() & _CLOCK:  # a date would be out of date tomorrow
            _store(key, output)
        return output

    def _words(self) -> frozenset[str]:
        """A chart may run the text of a value as a template too."""
        return self.chart.words.union(words_in(dump(self.request.values).encode()))

    def _rendered(self, verbatim: bool) -> Output:
        words = self._words()
        request = self.request._replace(
            check_schema=self.request.check_schema and not self.chart.has_remote_schema
        )
        try:
            crd_text, drawn = self._draw(request)
        except HelmError as error:
            # Such a chart insists on finding its own passwords when it is upgraded.
            if request.revision == 1 or "lookup" not in words or error.is_schema:
                raise
            request = request._replace(revision=1)
            crd_text, drawn = self._draw(request)
        again = drawn
        if words & _CLOCK or any(word.startswith(_DRAWING) for word in words):
            time.sleep(1 if words & _CLOCK else 0)
            again = self._draw(request._replace(check_schema=False, crds=False))[1]
        blind = self._blind(request) if self.stand_ins else None
        found = list(_manifests(drawn, again, blind))
        if verbatim:
            found = [each._replace(value=value) for each, value in zip(found, drawn, strict=True)]
        return Output(found, crd_text, "lookup" in words, ".Capabilities" in words)

    def _draw(self, request: Request) -> tuple[str, list[Object]]:
        crd_text, rest = split_crds(self.helm.template(self.chart, request))
        texts = documents(rest)
        return crd_text, self.post_render.apply(texts) if self.post_render else objects_in(texts)

    def _blind(self, request: Request) -> list[Object]:
        for values in self.stand_ins:
            with suppress(*_FAILURES):
                return self._draw(request._replace(values=values, check_schema=False, crds=False))[
                    1
                ]
        return []

    def _failure(self, error: Exception) -> Unrendered:
        is_schema = isinstance(error, HelmError) and error.is_schema
        is_flux = isinstance(error, PostRenderError)
        who = "Flux's post-rendering" if is_flux else f"Helm {self.helm.major}"
        said = f": {error}"
        if self.stand_ins:
            said = ". Its message could quote a Secret; see it by running 'helm template'"
            remote = self.chart.has_remote_schema
            try:
                check = is_schema and not remote
                self._draw(self.request._replace(values=self.stand_ins[0], check_schema=check))
            except _FAILURES as blind:
                said = f", with stand-ins for the values from Secrets: {blind}"
        message = f"{who} fails on {self.chart.name} {self.chart.version}{said}"
        # Helm names the templates that it failed in.
        failed = (text for path, text in self.chart.with_subcharts() if f"/{path}:" in str(error))
        return Unrendered(
            "schema-rejected" if is_schema else "template-failed",
            message,
            self.chart,
            any("lookup" in words_in(text) for text in failed),
        )

    def _key(self) -> str:
        request = self.request._replace(integers={})
        asked = json.dumps([request, list(self.request.integers.items()), self.post_render])
        is_patched = self.post_render and self.post_render.kustomizations
        versions = self.helm.version, programs.kustomize_version() if is_patched else ""
        return cache.key_of(_FORMAT, *versions, self.chart.digest, asked)


def _manifests(
    drawn: list[Object], again: list[Object], blind: list[Object] | None
) -> Iterator[Manifest]:
    redrawn, harmless = _by_place(again), _by_place(blind or [])
    for place, value in _by_place(drawn).items():
        steady = _agreed(value, redrawn.get(place, value), RANDOM)
        shown = steady
        if blind is not None:
            shown = _agreed(steady, harmless.get(place), MASK)
            shown = shown if isinstance(shown, dict) else _unknown(steady)
        shown = manifests.with_secret_data(shown, lambda _: MASK)
        fields = tuple(_random_fields(steady, shown, ())) if steady is not value else ()
        yield Manifest(manifests.with_secret_data(steady, _sealed), shown, fields)


def _by_place(objects: list[Object]) -> dict[tuple[str, int], Object]:
    """A name may itself be random or secret, so two renderings are matched by their order."""
    return manifests.numbered(map(manifests.opened, objects), lambda value: str(value.get("kind")))


def _agreed(value: Any, other: Any, filler: str, is_top: bool = True) -> Any:
    """`value`, with the filler for each part that `other` does not have too."""
    if same(value, other) or value == RANDOM:
        return value
    if isinstance(value, dict) and isinstance(other, dict):
        if value.keys() <= other.keys() or (is_top and filler == RANDOM):
            return {key: _agreed(v, other.get(key), filler, False) for key, v in value.items()}
    elif isinstance(value, list) and isinstance(other, list):
        beside = [*other, *[None] * len(value)]
        return [_agreed(v, o, filler, False) for v, o in zip(value, beside, strict=False)]
    elif isinstance(value, str) and isinstance(other, str) and "\n" in value:
        known = {RANDOM, *_LINE_END.split(other)}
        runs = groupby(_LINE_END.split(value), known.__contains__)
        return "\n".join(line for is_known, run in runs for line in (run if is_known else [filler]))
    return filler


def _unknown(value: Object) -> Object:
    """An object that the stand-ins do not give at all."""
    return {key: child if key in ("apiVersion", "kind") else MASK for key, child in value.items()}


def _random_fields(value: Any, shown: Any, at: manifests.Field) -> Iterator[manifests.Field]:
    if isinstance(shown, dict | list):
        for step in shown if isinstance(shown, dict) else range(len(shown)):
            yield from _random_fields(value[step], shown[step], (*at, step))
    elif RANDOM in str(value):
        yield at


def _sealed(text: Any) -> str:
    return base64.b64encode(bytes.fromhex(manifests.digest(text))).decode()


def _store(key: str, output: Output) -> None:
    crds = cache.key_of(output.crd_text)  # every release of a chart has the same
    if output.crd_text and cache.load(_CACHE, crds) is None:
        cache.store(_CACHE, crds, zlib.compress(output.crd_text.encode(), 1))
    entry = output._replace(crd_text=crds if output.crd_text else "")
    cache.store(_CACHE, key, zlib.compress(json.dumps(entry).encode(), 1))


def _load(key: str) -> Output | None:
    if (stored := cache.load(_CACHE, key)) is None:
        return None
    entries, crds, uses_lookup, uses_capabilities = json.loads(zlib.decompress(stored))
    packed = cache.load(_CACHE, crds) if crds else zlib.compress(b"")
    if packed is None:
        return None
    found = [Manifest(value, shown, tuple(map(tuple, random))) for value, shown, random in entries]
    return Output(found, zlib.decompress(packed).decode(), uses_lookup, uses_capabilities)
