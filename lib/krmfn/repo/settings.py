"""The one reader of the commands' options: `.krmfn.yaml`, then --config, then the command line."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from krmfn.core.config import Config
from krmfn.core.directory import read_files, read_objects
from krmfn.core.model import did_you_mean, field_names, nearest
from krmfn.core.registry import load_function
from krmfn.core.resource import Resource
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import Results
from krmfn.errors import ConfigError, KrmError
from krmfn.flux.installed import FluxVersion
from krmfn.giantswarm.options import PlatformOptions
from krmfn.helm.versions import full_kube_version
from krmfn.repo.paths import is_outside, joined

FILE_NAME = ".krmfn.yaml"
CONVERTER, VALIDATOR = "app-to-helmrelease", "validate-app"
EXPANDER, ORDERER = "expand-bundle", "order-rollout"
FUNCTIONS = {
    "AppToHelmRelease": CONVERTER,
    "ValidateApp": VALIDATOR,
    "ExpandBundle": EXPANDER,
    "OrderRollout": ORDERER,
}
REPOSITORY = "RepositoryConfig"
# These options describe the repository, so setting one in any config sets it in all that have it.
_SHARED = {*field_names(PlatformOptions), "copySecrets", "fluxVersion", "kubeVersion"}

Options = dict[str, Any]


def _folder(path: str) -> str:
    if is_outside(folder := joined(path)):
        raise ValueError("must be a folder of the repository, counted from its top")
    return folder


_Folder = Annotated[str, AfterValidator(_folder)]


class RepositoryConfig(Config):
    """What krmfn would otherwise guess about a repository, or be told each time."""

    given: list[str] = Field(
        default_factory=list,
        description="Files and folders of the repository with objects that exist in the clusters "
        "but that git does not deploy. --given adds to these.",
    )
    clusters: list[_Folder] = Field(
        default_factory=list,
        description="The folder that each cluster syncs. It is needed only for a cluster whose "
        "bootstrap Kustomization or FluxInstance is not in git.",
    )
    sources: dict[str, _Folder | None] = Field(
        default_factory=dict,
        description="The folder of this repository that a Flux source holds, or null if it holds "
        "another repository. A key is the source's URL, or KIND/NAME.",
    )
    render: bool | None = Field(
        default=None,
        description="Whether migrate downloads and renders charts. Unset, it does with a snapshot.",
    )
    flux_version: FluxVersion | None = Field(
        default=None,
        description="The clusters' Flux, such as '2.7' or '2.8.6'. It decides how roots are built "
        "and charts rendered. Unset, it is the one in git or in a snapshot, or else 2.9.0.",
    )
    kube_version: Annotated[str, AfterValidator(full_kube_version)] | None = Field(
        default=None, description="The clusters' Kubernetes, such as '1.33'. Charts see it."
    )


@dataclass(frozen=True)
class Settings:
    given: Sequence[Resource] = ()
    offline: bool = False
    # For each file and for the command line, in rising precedence: the options by their config.
    layers: Sequence[Mapping[str, Options]] = field(default_factory=list)

    @cached_property
    def repository(self) -> RepositoryConfig:
        return RepositoryConfig.model_validate(self.options(REPOSITORY))

    @cached_property
    def platform(self) -> PlatformOptions:
        """What to assume about Apps. Each root has its own `variables` and `cluster`."""
        return self.for_files.model_copy(update={"vars": {}, "cluster": None})

    @property
    def variables(self) -> dict[str, str]:
        """The values that the user gives for variables that are not in view."""
        return self.for_files.vars

    @property
    def cluster(self) -> str | None:
        """The ID of remote Apps without the label. It may be a placeholder."""
        return self.for_files.cluster

    def options(self, owner: str) -> Options:
        """A function's raw options. In a layer, its own config beats other configs' shared keys."""
        known = _SHARED.intersection(field_names(_config_type(owner)))
        return self._merged(owner, known)

    def config(self, function: str, **options: Any) -> Any:
        """A function's parsed config, with these options on top. Raises if one of them is wrong."""
        config = _config_type(function).parse(self.options(function) | options, faults := Results())
        if config is None:
            raise ConfigError("; ".join(fault.message for fault in faults))
        return config

    def run(self, function: str, resources: ResourceList, **options: Any) -> Results:
        """Run a function with its options, and these on top."""
        loaded = load_function(function)
        loaded._run(resources, self.config(function, **options))
        return resources.results

    @cached_property
    def for_files(self) -> PlatformOptions:
        """What to assume about Apps that are read as they are written, and not built."""
        keys = set(field_names(PlatformOptions))
        options = self._merged(CONVERTER, keys)
        return PlatformOptions.model_validate({key: options[key] for key in keys & options.keys()})

    def _merged(self, owner: str, shared: set[str]) -> Options:
        merged: Options = {}
        for layer in self.layers:
            for options in layer.values():
                merged |= {key: options[key] for key in shared & options.keys()}
            merged |= layer.get(owner, {})
        return merged


def read_settings(
    folder: Path | None,
    results: Results,
    *,
    config: Path | None = None,
    given: Sequence[Path] = (),
    arguments: Mapping[str, str] | None = None,
    flags: Options | None = None,
    offline: bool = False,
) -> Settings:
    """`arguments` are KEY=VALUE texts, and `flags` parsed options. Faults go to `results`."""
    layers = []
    if folder and os.path.lexists(folder / FILE_NAME):
        layers.append(_read_file(_within(folder, FILE_NAME, None), results, top=folder))
    if config:
        layers.append(_read_file(config, results))
    for texts in (arguments or {}, flags or {}):
        try:
            layers.append(dict(_by_owner(texts, None)))
        except KrmError as error:
            results.caught(error)
            continue
        for owner, options in layers[-1].items():
            _config_type(owner).parse(options, results)
    if results.failed:
        return Settings()
    listed = Settings(layers=layers).repository.given
    return Settings(read_objects([*given, *listed]), offline, layers)


def _read_file(file: Path, results: Results, top: Path | None = None) -> dict[str, Options]:
    """Read a config file. With `top`, its paths are relative to `top` and must stay inside."""
    layer: dict[str, Options] = {}
    for item in (item for _, stream in read_files([file]) for item in stream.items):
        with results._guarding(item):
            for owner, options in _options_in(item):
                if _config_type(owner).parse(options, results, item):
                    anchored = _anchored(options, top, item) if top else options
                    layer[owner] = layer.get(owner, {}) | anchored
    return layer


def _options_in(item: Resource) -> Iterator[tuple[str, Options]]:
    if (item.api_version, item.kind) == ("v1", "ConfigMap"):
        return _by_owner(Config.options_in(item), item)
    owner = FUNCTIONS.get(item.kind, item.kind)
    if item.kind not in (kinds := [*FUNCTIONS, REPOSITORY]):
        message = f"a config is a ConfigMap or one of {', '.join(kinds)}"
        raise ConfigError(message + did_you_mean(item.kind, kinds), item, field="kind")
    return iter([(owner, _config_type(owner).options_in(item))])


def _by_owner(entries: Mapping[str, Any], item: Resource | None) -> Iterator[tuple[str, Options]]:
    """Each key goes to the first config that has it. Functions are loaded only as far as needed."""
    rest = {key: text for key, text in entries.items() if text is not None}
    known: list[str] = []
    for owner in (REPOSITORY, *FUNCTIONS.values()):
        if not rest:
            return
        known += (keys := field_names(_config_type(owner)))
        if own := {key: rest.pop(key) for key in keys if key in rest}:
            yield owner, _config_type(owner).options_from_text(own, item)
    for key in rest:
        hint = f"; did you mean {close!r}?" if (close := nearest(key, known)) else ""
        message = f"option {key}: unknown key {key!r}{hint}"
        raise ConfigError(message, item, field=f"data.{key}" if item else None)


def _anchored(options: Options, top: Path, item: Resource) -> Options:
    paths: Options = {}
    if files := options.get("given"):
        paths["given"] = [str(_within(top, path, item)) for path in files]
    if charts := options.get("charts"):
        paths["charts"] = {name: str(_within(top, path, item)) for name, path in charts.items()}
    return options | paths


def _within(top: Path, path: str, item: Resource | None) -> Path:
    """Refuse a path that leads outside `top` or into .git: a pull request can edit the config."""
    start = top / path.replace("\0", "")
    for file in (start, *(start.rglob("*") if start.is_dir() else ())):
        real = Path(os.path.realpath(file))
        if (
            not real.is_relative_to(top.resolve())
            or ".git" in real.relative_to(top.resolve()).parts
        ):
            raise ConfigError(
                f"{file} is outside the repository, or links to a file that is. {FILE_NAME} may "
                "name only the repository's own files; pass others with --given or --config",
                item,
            )
    return start


def _config_type(owner: str) -> type[Config]:
    return RepositoryConfig if owner == REPOSITORY else load_function(owner).config_type
