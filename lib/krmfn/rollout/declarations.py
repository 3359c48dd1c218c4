"""The specs of Requirements, Provisions and Pools."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BeforeValidator, Field, model_validator

from krmfn.core import annotations
from krmfn.core.model import StrictModel
from krmfn.core.resource import Resource
from krmfn.core.results import Results
from krmfn.core.variables import has_placeholder
from krmfn.errors import KrmError
from krmfn.helm.versions import parse_range, parse_version
from krmfn.rollout.subjects import Subject, resource

GROUP = annotations.API_VERSION.partition("/")[0]
REQUIREMENT, PROVISION, POOL = "Requirement", "Provision", "Pool"
SUBJECT_FIELDS = ("capability", "resource", "api", "image")

S = TypeVar("S", bound=StrictModel)
Name = Annotated[str, Field(min_length=1)]
Operations = Annotated[list[dict[str, Any]], Field(min_length=1)]
# An unquoted `15` is accepted as text. `15.10` is not, because YAML may have read it as 15.1.
Version = Annotated[str, BeforeValidator(lambda v: str(v) if type(v) is int else v)]


class ObjectRef(StrictModel):
    kind: Name
    name: Name
    namespace: str = ""
    api_version: str = ""

    def __str__(self) -> str:
        return f"{self.kind} {'/'.join(filter(None, (self.namespace, self.name)))}"


class ResourceRef(StrictModel):
    api_version: Name
    kind: Name
    name: str = ""
    namespace: str = ""


class FieldRef(ObjectRef):
    path: Name


class Target(StrictModel):
    """Where a value is written. Without a kind and a name, that is the object in `spec.for`."""

    kind: str = ""
    name: str = ""
    namespace: str = ""
    api_version: str = ""
    path: str | None = None
    helm_value: str | None = None
    patch: Operations | None = None

    @model_validator(mode="after")
    def _is_valid(self) -> Self:
        _exactly_one(self, "path", "helm_value", "patch")
        if bool(self.kind) != bool(self.name):
            raise ValueError("must have both a kind and a name")
        return self

    @property
    def ref(self) -> ObjectRef | None:
        if not self.kind:
            return None
        return ObjectRef(
            kind=self.kind, name=self.name, namespace=self.namespace, api_version=self.api_version
        )


class Transfer(StrictModel):
    source: Annotated[Name, Field(alias="from")]
    to: Target


class Bootstrap(StrictModel):
    patch: Operations | None = None
    target: ObjectRef | None = None
    seed: bool = False

    @model_validator(mode="after")
    def _is_valid(self) -> Self:
        _exactly_one(self, "patch", "seed")
        return self


class _Subjects(StrictModel):
    capability: str | None = Field(
        default=None, description="A name that both sides agree on, such as postgres."
    )
    resource: ResourceRef | None = Field(
        default=None,
        description="A Kubernetes object. Without a namespace, it is in the namespace of this "
        "declaration.",
    )
    api: Annotated[str, Field(pattern=r"^[^/]*/[^/]+$")] | None = Field(
        default=None, description="A custom kind, as GROUP/KIND. A Provision may say GROUP/*."
    )
    image: str | None = Field(default=None, description="A container image.")
    version: Version | None = Field(
        default=None,
        description="The capability's version. In a Requirement it is a range, such as '>=15 <17'.",
    )
    cluster: str | None = Field(
        default=None,
        description="The name of the cluster where the needed or supplied thing is. If you set "
        "none, it is the cluster that the object in 'for' installs into.",
    )

    def subject(self, namespace: str) -> Subject:
        """`namespace` is the default for a resource reference that has no namespace."""
        if ref := self.resource:
            group = ref.api_version.rpartition("/")[0]
            return resource(group, ref.kind, ref.namespace or namespace, ref.name)
        if self.api:
            group, _, kind = self.api.partition("/")
            return Subject("api", group, kind)
        if self.image:
            return Subject("image", name=self.image)
        return Subject("capability", name=self.capability) if self.capability else Subject("step")


class Wanted(_Subjects):
    provider: str | None = Field(
        default=None,
        description="Picks one of several providers. Give the name of the Provision, or of the "
        "providing object if it has no Provision. You may put its namespace, or the name of its "
        "Kptfile, and a slash in front.",
    )
    relation: Literal["servedBy", "hostedOn", "managedBy", "clusteredWith"] = Field(
        default="servedBy",
        description="servedBy and managedBy are ordinary needs. With hostedOn, the provider must "
        "be in the same cluster. With clusteredWith, the two are peers, and neither waits for the "
        "other.",
    )

    @model_validator(mode="after")
    def _is_valid(self) -> Self:
        self._check_subject()
        if self.version is not None and not self.capability:
            raise ValueError("has a version, which only a capability can have")
        if self.version and not has_placeholder(self.version) and not parse_range(self.version):
            raise ValueError(f"the version {self.version} is not a range such as '>=15 <17'")
        return self

    def _check_subject(self) -> None:
        _exactly_one(self, *SUBJECT_FIELDS)


class RequirementSpec(Wanted):
    """Something that a package needs."""

    pool: str | None = Field(default=None, description="The Pool to take one value from.")
    owner: ObjectRef | None = Field(
        default=None,
        alias="for",
        description="The object that has this need. Unset, the whole package has it.",
    )
    timing: Literal["before", "eventually", "live"] = Field(
        default="before",
        description="'before' starts the provider first. 'eventually' sets no order. 'live' is "
        "like 'before', for values that exist only once the provider runs.",
    )
    optional: bool = Field(
        default=False,
        description="If nothing meets the need, give only a note, and do not block the package's "
        "approval.",
    )
    values: tuple[Transfer, ...] = Field(
        default=(), description="The provider's values to copy, and where to write each."
    )
    condition: str | None = Field(
        default=None, description="A status condition of the resource to wait for, such as Ready."
    )
    bootstrap: Bootstrap | None = Field(
        default=None,
        description="How to start the first time, while the needed thing is still missing. It "
        "breaks a cycle.",
    )
    manual: str | None = Field(
        default=None, description="A step that a person must do first, in words."
    )

    def subject(self, namespace: str) -> Subject:
        return Subject("pool", name=self.pool) if self.pool else super().subject(namespace)

    @property
    def is_ordered(self) -> bool:
        is_free = self.timing == "eventually" or self.relation == "clusteredWith"
        return not (is_free or self.is_seeded)

    @property
    def is_seeded(self) -> bool:
        return self.bootstrap is not None and self.bootstrap.seed

    def _check_subject(self) -> None:
        if not self.manual or self.values or self.subject("").sort != "step":
            _exactly_one(self, *SUBJECT_FIELDS, "pool")
        named = self.resource.kind if self.resource and self.resource.name else None
        if self.is_seeded and named != "Secret":
            raise ValueError("has bootstrap.seed, so its resource must name a Secret")
        if self.condition and not named:
            raise ValueError("has a condition to wait for, so it must name a resource")
        if self.bootstrap and self.bootstrap.patch and not (self.bootstrap.target or self.owner):
            raise ValueError(
                "has bootstrap.patch, so 'for' or bootstrap.target must name an object"
            )
        if not self.owner and not all(transfer.to.kind for transfer in self.values):
            raise ValueError("has no 'for', so each value's 'to' needs a kind and a name")


class PackageSource(StrictModel):
    repo: Name
    directory: str = ""
    ref: Version = ""


class Selector(StrictModel):
    kind: str = "Kptfile"
    name: str | None = None
    namespace: str | None = None
    labels: dict[str, str] = Field(default_factory=dict)


class ProvisionSpec(_Subjects):
    """Something that a package supplies."""

    owner: ObjectRef | None = Field(
        default=None,
        alias="for",
        description="The object that supplies it. Unset, the whole package does.",
    )
    values: dict[str, Any] | None = Field(
        default=None, description="The values that Requirements may copy, by name."
    )
    values_from: dict[str, FieldRef] | None = Field(
        default=None,
        description="More values by name, each read from an object's field: {kind, name, "
        "namespace, path}.",
    )
    required_by: Selector | None = Field(
        default=None,
        description="Makes the matching objects need this, without Requirements of their own. "
        "Without a kind, it is matched against Kptfiles, and each matching package needs this.",
    )
    package: PackageSource | None = Field(
        default=None,
        description="Where to get a package that supplies it. With this field, the Provision is "
        "only an offer, and meets no need.",
    )
    requires: tuple[Wanted, ...] = Field(
        default=(), description="What the offered package needs in turn."
    )

    @model_validator(mode="after")
    def _is_valid(self) -> Self:
        _exactly_one(self, *SUBJECT_FIELDS)
        if self.version and not has_placeholder(self.version) and not parse_version(self.version):
            raise ValueError(f"the version {self.version} is not a version such as 15.4.0")
        if self.resource and not self.resource.name:
            raise ValueError("must name its resource")
        if self.requires and not self.package:
            raise ValueError("has 'requires' but no 'package'; use a Requirement for what is here")
        return self


class Span(StrictModel):
    first: Annotated[int, Field(alias="from", strict=True)]
    last: Annotated[int, Field(alias="to", strict=True)]


class PoolSpec(StrictModel):
    """Values to hand out, each to one Requirement."""

    range: Span | None = Field(
        default=None, description="The whole numbers from one to the other, both included."
    )
    cidr: str | None = Field(
        default=None,
        description="The addresses of a network, such as 10.0.0.0/28, without its network and "
        "broadcast addresses.",
    )
    values: list[int | str] | None = Field(
        default=None, description="The values, listed one by one."
    )

    @model_validator(mode="after")
    def _is_valid(self) -> Self:
        _exactly_one(self, "range", "cidr", "values")
        if self.range and self.range.first > self.range.last:
            raise ValueError("its range ends before it starts")
        return self


def specs_of(
    items: list[Resource], model: type[S], results: Results
) -> Iterator[tuple[Resource, S]]:
    """Yield each item with its parsed spec. Invalid items are reported and left out."""
    for item in items:
        with results._guarding():
            if not item.name:
                raise KrmError("has no name", item, field="metadata.name", code="invalid-object")
            yield item, item.read(model)


def _exactly_one(model: StrictModel, *fields: str) -> None:
    if sum(bool(getattr(model, field)) for field in fields) != 1:
        keys = [type(model).model_fields[field].alias or field for field in fields]
        raise ValueError(f"must have exactly one of {', '.join(keys)}")
