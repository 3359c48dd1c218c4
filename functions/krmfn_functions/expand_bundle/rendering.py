"""Render a bundle, and check that placeholders survive and secret values stay in Secrets."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from krmfn import Document, KrmError, Resource, ResourceList, Results
from krmfn.core.results import listed
from krmfn.core.stream import read_stream
from krmfn.core.variables import has_placeholder, substitute
from krmfn.flux.post_build import is_exempt
from krmfn.giantswarm.installation import Installation
from krmfn.giantswarm.values import app_values
from krmfn.helm.stand_ins import RenderError, StandInRenderer, stand_in
from krmfn.helm.template import Request, whole_numbers
from krmfn.helm.values.copies import warn_of_new_substitution
from krmfn.helm.values.layers import Layer, Values, describe_gaps, fold
from krmfn.helm.values.objects import keys_of, read_values, why_unreadable
from krmfn_functions.expand_bundle.config import ExpandBundle
from krmfn_functions.expand_bundle.tokens import Tokens, placeholders_in

Wanted = dict[str, Any]
Template = Callable[[Request], str]


class Rendering:
    """Raises if some of the bundle's values cannot be known."""

    def __init__(
        self,
        installation: Installation,
        resources: ResourceList,
        config: ExpandBundle,
        results: Results,
    ) -> None:
        self._installation = installation
        self._resources = resources
        self._config = config
        self._results = results
        layers = (_unsealed(layer, resources) for layer in installation.effective.layers)
        self._layers = [_read(layer, {}) for layer in layers]
        if gaps := describe_gaps(self._layers):
            raise KrmError(
                f"its children depend on all of its values, and some cannot be read: {gaps}; "
                "add them with --given, decrypted and with any variables filled in",
                code="values-unknown",
            )
        self.values = app_values(self._layers).values
        self.public_values = fold(layer for layer in self._layers if not layer.is_secret)
        self._masked = stand_in(self.values, self.public_values, self.values)
        self._has_secrets = self._masked != self.values
        self._names = [installation.release_name or "", installation.spec.namespace]
        self._public_placeholders = placeholders_in([self._names, self.public_values])
        # Flux does not substitute inside base64, so in a Secret only stringData counts.
        self._placeholders = self._public_placeholders | placeholders_in(
            [layer.values for layer in self._layers if _is_plain_secret(layer)]
        )

    def objects(self, template: Template) -> list[Wanted]:
        tokens = Tokens("zq", self._placeholders)
        text, with_stand_ins = self._run(template, self.values, tokens)
        objects = _objects_in(text)
        if self._has_secrets:
            self._check_secrets(objects, _objects_in(with_stand_ins), tokens)
        if tokens.words:
            self._check_placeholders(template, text, tokens)
        app = self._installation.app
        for layer in self._layers:
            if layer.item and not layer.is_secret:
                warn_of_new_substitution(layer.item, self._resources, self._results, app)
        if self._config.escape_variables:
            self._check_escapable()
            objects = [
                wanted if is_exempt(Resource.from_value(wanted)) else tokens.escape(wanted)
                for wanted in objects
            ]
        elif has_placeholder(text):
            self._results.warning(
                "its children hold ${...} as literal text, which Flux's postBuild would now "
                "substitute; set escapeVariables: true",
                app,
                code="copy-has-placeholder",
            )
        return list(tokens.restore(objects))

    def _check_escapable(self) -> None:
        """Refuse `$$` or a literal `${...}` in the values, which cannot be escaped correctly.

        In Helm's output, text that Flux would have substituted looks like text that it would not.
        """
        for layer in self._layers:
            if layer.item is None or (layer.is_secret and not _is_plain_secret(layer)):
                continue
            is_substituted = self._resources.is_deployed(layer.item) and not is_exempt(layer.item)
            if "$$" in str(layer.values) if is_substituted else placeholders_in(layer.values):
                raise KrmError(
                    f"{layer} holds {'$$' if is_substituted else 'a literal ${...}'}, and its "
                    "children would not get the same text through Flux's postBuild; deploy the "
                    "bundle from a Flux Kustomization without postBuild",
                    code="placeholder-lost",
                )

    def _run(
        self, template: Template, values: Values, tokens: Tokens, *, filled: bool = False
    ) -> tuple[str, str]:
        """Helm's output, and its output with stand-ins for the values from Secrets."""
        variables = self._config.vars if filled else {}
        name, namespace = (substitute(text, variables) for text in self._names)
        name, namespace, values = map(tokens.hide, (name, namespace, values))
        request = Request(
            name,
            namespace,
            values,
            whole_numbers(values),
            kube_version=self._config.kube_version or "",
            api_versions=tuple(self._config.api_versions),
            check_schema=not tokens.words,
            crds=not self._installation.spec.install.skip_crds,
            tests=False,
        )
        stand_ins = [tokens.hide(self._masked)] if self._has_secrets else []
        renderer = StandInRenderer(template, stand_ins)
        try:
            text = renderer.render(request)
            return text, renderer.render_stand_ins(request) if stand_ins and not filled else text
        except RenderError as error:
            raise KrmError(f"Helm cannot render its chart{error}", code="render-failed") from None

    def _check_secrets(
        self, objects: list[Wanted], with_stand_ins: list[Wanted], tokens: Tokens
    ) -> None:
        """Find leaks: output that changes with the Secrets' values holds them in some form."""
        secrets = [layer for layer in self._layers if layer.is_secret and layer.values]
        real_public, stand_in_public = (
            [_public_part(wanted) for wanted in side] for side in (objects, with_stand_ins)
        )
        if real_public != stand_in_public:
            exposed = [
                tokens.restore(_label(wanted))
                for wanted in stand_in_public
                if wanted not in real_public
            ]
            raise KrmError(
                f"values from {listed(secrets)} would appear in {listed(exposed) or 'its children'}"
                "; move those that are not secret to a ConfigMap, and the rest to where the chart "
                "puts them into a Secret",
                code="secret-exposed",
            )
        is_in_package = all(layer.item in self._resources for layer in secrets)
        if objects != with_stand_ins and not (is_in_package or self._config.copy_secrets):
            raise KrmError(
                f"values from {listed(secrets)} would be written into the package as plain "
                "Secrets; set copySecrets: true, and encrypt those before you commit",
                code="secret-exposed",
            )

    def _check_placeholders(self, template: Template, text: str, tokens: Tokens) -> None:
        """Check that substituting variables after rendering equals substituting them before."""
        variables = self._config.vars
        others = Tokens("jxvw", self._placeholders)
        values = app_values([_read(layer, variables) for layer in self._layers]).values
        expected = others.restore(self._run(template, values, others, filled=True)[0])
        if substitute(tokens.restore(text), variables) != substitute(expected, variables):
            raise KrmError(
                f"its chart does more with {self._shown(tokens)} than copy the text, so the "
                "children cannot keep the placeholders; substitute them in the bundle first",
                code="placeholder-lost",
            )
        if others.words:
            self._results.warning(
                f"assumed that the chart decides nothing by the value of {self._shown(others)}; "
                "set the option vars to have that checked",
                self._installation.app,
                code="render-assumed",
            )

    def _shown(self, tokens: Tokens) -> str:
        public = self._public_placeholders
        shown = {text if text in public else "a placeholder in a Secret" for text in tokens.words}
        return listed(sorted(shown))


def _is_plain_secret(layer: Layer) -> bool:
    return bool(layer.item and layer.key and layer.item.has(("stringData", layer.key)))


def _unsealed(layer: Layer, resources: ResourceList) -> Layer:
    """Use a given decrypted copy in place of the package's encrypted object."""
    if layer.item and why_unreadable(layer.item):
        for item in resources.in_view(layer.kind, name=layer.item.name):
            is_copy = item.namespace == layer.item.namespace and layer.key in keys_of(item)
            if is_copy and not why_unreadable(item):
                return replace(layer, item=item)
    return layer


def _read(layer: Layer, variables: Mapping[str, str]) -> Layer:
    if layer.item is None or layer.key is None:
        return layer
    values, gap = read_values(layer.item, layer.key, variables)
    return replace(layer, values=values, gap=gap)


def _objects_in(text: str) -> list[Wanted]:
    # Helm lets a template write a key twice.
    objects = [Document(item.text, duplicate_keys=True).value for item in read_stream(text).items]
    return [wanted for wanted in objects if wanted]


def _public_part(wanted: Wanted) -> Wanted:
    if wanted.get("kind") != "Secret":
        return wanted
    return {key: value for key, value in wanted.items() if key not in ("data", "stringData")}


def _label(wanted: Wanted) -> str:
    return f"{wanted.get('kind')} {(wanted.get('metadata') or {}).get('name')}"
