"""The fields of Flux's kinds, for clusters whose CRDs are not in view."""

import re
from functools import cache

from krmfn.flux import helmrelease, kustomization, sources
from krmfn.flux.groups import GENERATOR_GROUP, IMAGE_GROUP
from krmfn.kube.schema.structural import Shape

NEWEST_MINOR = 9
"""The table has every field from Flux 2.6 to Flux 2.NEWEST_MINOR."""

NOTIFICATION_GROUP = "notification.toolkit.fluxcd.io"

# The API versions that the table describes. The first is the current one.
VERSIONS: dict[str, dict[str, tuple[str, ...]]] = {
    helmrelease.GROUP: {helmrelease.KIND: ("v2",)},
    kustomization.GROUP: {kustomization.KIND: ("v1",)},
    sources.GROUP: dict.fromkeys(
        (
            "Bucket",
            "ExternalArtifact",
            "GitRepository",
            "HelmChart",
            "HelmRepository",
            "OCIRepository",
        ),
        ("v1",),
    ),
    GENERATOR_GROUP: {"ArtifactGenerator": ("v1beta1",)},
    IMAGE_GROUP: dict.fromkeys(
        ("ImagePolicy", "ImageRepository", "ImageUpdateAutomation"), ("v1", "v1beta2")
    ),
    NOTIFICATION_GROUP: {"Alert": ("v1beta3",), "Provider": ("v1beta3",), "Receiver": ("v1",)},
}

_SPAN = r"^([0-9]+(\.[0-9]+)?(ms|s|m%s))+$"
PATTERN_WORDS = {
    _SPAN % "|h": "must be a duration in ms, s, m or h, such as 10m or 1h30m",
    _SPAN % "": "must be a duration in ms, s or m, such as 90s; this field does not take h",
}
_SCALARS: dict[str, Shape] = {
    "text": {"type": "string"},
    "flag": {"type": "boolean"},
    "count": {"type": "integer"},
    "duration": {"type": "string", "pattern": _SPAN % "|h"},
    "minutes": {"type": "string", "pattern": _SPAN % ""},
    "texts": {"type": "object", "additionalProperties": {"type": "string"}},
    "anything": {"x-kubernetes-preserve-unknown-fields": True},
}

_CLOUDS = "provider=generic|aws|azure|gcp"
_POLLED = "interval!:duration timeout:minutes suspend:flag secretRef:local proxySecretRef:local"
_WAITS = "timeout:duration disableHooks:flag disableWait:flag"
_APPLIES = (
    f"{_WAITS} disableWaitForJobs:flag disableOpenAPIValidation:flag disableSchemaValidation:flag "
    "disableTakeOwnership:flag crds=Skip|Create|CreateReplace strategy:strategy"
)
_RETRIES = "retries:count ignoreTestFailures:flag remediateLastFailure:flag"
_SIGNED = "provider=cosign|notation secretRef:local"
_CHART = (
    "chart! version reconcileStrategy=ChartVersion|Revision valuesFiles:[text] "
    "ignoreMissingValuesFiles:flag"
)
_DEPLOYS = (
    "interval!:duration timeout:duration suspend:flag targetNamespace serviceAccountName "
    "kubeConfig:kubeconfig dependsOn:[dependency] commonMetadata:metadata healthCheckExprs:[health]"
)

# Each word defines a field: NAME for text, NAME:SHAPE, NAME:[SHAPE] for a list, or NAME=ONE|OTHER.
# A `!` after the name makes it required.
_SHAPES = {
    "local": "name!",
    "object": "apiVersion kind! name! namespace",
    "metadata": "labels:texts annotations:texts",
    "dependency": "name! namespace readyExpr",
    "kubeconfig": "secretRef:key configMapRef:local",
    "key": "name! key",
    "health": "apiVersion! kind current! inProgress failed",
    "target": "group version kind name namespace labelSelector annotationSelector",
    "patch": "patch! target:target",
    "image": "name! newName newTag digest",
    "ignored": "paths!:[text] target:target",
    "identity": "issuer! subject!",
    "access": "namespaceSelectors!:[labelled]",
    "labelled": "matchLabels:texts",
    "gitRef": "branch tag semver name commit",
    #
    "HelmRelease": f"{_DEPLOYS} chart:chart chartRef:chartRef releaseName storageNamespace "
    "values:anything valuesFrom:[values] install:install upgrade:upgrade rollback:rollback "
    "uninstall:uninstall test:test driftDetection:drift postRenderers:[renderer] "
    "postRenderStrategy=nohooks|combined|separate waitStrategy:wait maxHistory:count "
    "persistentClient:flag",
    "chart": "metadata:metadata spec!:chartSpec",
    "chartSpec": f"{_CHART} sourceRef!:chartSource interval:duration verify:signed",
    "chartSource": "apiVersion kind!=HelmRepository|GitRepository|Bucket name! namespace",
    "chartRef": "apiVersion kind!=OCIRepository|HelmChart|ExternalArtifact name! namespace",
    "signed": _SIGNED,
    "values": "kind!=Secret|ConfigMap name! valuesKey targetPath optional:flag literal:flag",
    "install": f"{_APPLIES} remediation:retries createNamespace:flag replace:flag skipCRDs:flag "
    "serverSideApply:flag",
    "upgrade": f"{_APPLIES} remediation:remedy force:flag cleanupOnFail:flag preserveValues:flag "
    "serverSideApply=enabled|disabled|auto chartNameChangeStrategy=InPlaceUpdate|Reinstall",
    "rollback": f"{_WAITS} disableWaitForJobs:flag force:flag cleanupOnFail:flag recreate:flag "
    "serverSideApply=enabled|disabled|auto",
    "uninstall": f"{_WAITS} keepHistory:flag deletionPropagation=background|foreground|orphan",
    "strategy": "name!=RemediateOnFailure|RetryOnFailure retryInterval:duration",
    "retries": _RETRIES,
    "remedy": f"{_RETRIES} strategy=rollback|uninstall",
    "test": "enable:flag timeout:duration ignoreFailures:flag filters:[testFilter]",
    "testFilter": "name! exclude:flag",
    "drift": "mode=enabled|warn|disabled ignore:[ignored]",
    "renderer": "kustomize:kustomize",
    "kustomize": "patches:[patch] images:[image]",
    "wait": "name!=poller|legacy",
    #
    "Kustomization": f"{_DEPLOYS} sourceRef!:source path prune!:flag wait:flag force:flag "
    "retryInterval:duration deletionPolicy=MirrorPrune|Delete|WaitForTermination|Orphan "
    "namePrefix nameSuffix patches:[patch] images:[image] components:[text] "
    "ignoreMissingComponents:flag postBuild:postBuild decryption:decryption healthChecks:[object] "
    "buildMetadata:[text] ignore:[ignored]",
    "source": "apiVersion kind!=OCIRepository|GitRepository|Bucket|ExternalArtifact name! "
    "namespace",
    "postBuild": "substitute:texts substituteFrom:[variables] "
    "substituteStrategy=WithVariables|Always",
    "variables": "kind!=Secret|ConfigMap name! optional:flag",
    "decryption": "provider!=sops secretRef:local serviceAccountName",
    #
    "GitRepository": f"{_POLLED} url! ref:gitRef provider=generic|aws|azure|github ignore "
    "serviceAccountName include:[include] recurseSubmodules:flag sparseCheckout:[text] "
    "verify:commits",
    "include": "repository!:local fromPath toPath",
    "commits": "mode=head|HEAD|Tag|TagAndHEAD secretRef!:local",
    "OCIRepository": f"{_POLLED} {_CLOUDS} url! ref:ociRef layerSelector:layer verify:artifacts "
    "ignore insecure:flag certSecretRef:local serviceAccountName",
    "ociRef": "tag semver semverFilter digest",
    "layer": "mediaType operation=extract|copy",
    "artifacts": f"{_SIGNED} matchOIDCIdentity:[identity] trustedRootSecretRef:local",
    "HelmRepository": f"{_CLOUDS} url! type=default|oci interval:duration timeout:minutes "
    "suspend:flag secretRef:local certSecretRef:local passCredentials:flag insecure:flag "
    "accessFrom:access",
    "HelmChart": f"{_CHART} sourceRef!:localSource interval!:duration suspend:flag verify:charts",
    "localSource": "apiVersion kind!=HelmRepository|GitRepository|Bucket name!",
    "charts": f"{_SIGNED} matchOIDCIdentity:[identity]",
    "Bucket": f"{_POLLED} {_CLOUDS} bucketName! endpoint! region prefix ignore insecure:flag "
    "certSecretRef:local serviceAccountName sts:sts",
    "sts": "provider!=aws|ldap endpoint! secretRef:local certSecretRef:local",
    "ExternalArtifact": "sourceRef:object",
    "ArtifactGenerator": "sources!:[input] artifacts!:[output] pathPattern commonMetadata:metadata",
    "input": "alias! kind!=Bucket|GitRepository|OCIRepository|HelmChart|ExternalArtifact name! "
    "namespace",
    "output": "name! copy!:[copy] revision originRevision",
    "copy": "from! to! exclude:[text] strategy=Overwrite|Merge|Extract",
    #
    "ImageRepository": f"{_POLLED} {_CLOUDS} image! exclusionList:[text] insecure:flag "
    "certSecretRef:local serviceAccountName accessFrom:access",
    "ImagePolicy": "imageRepositoryRef!:named policy!:policy filterTags:tags interval:duration "
    "digestReflectionPolicy=Always|IfNotPresent|Never suspend:flag",
    "named": "name! namespace",
    "policy": "semver:range alphabetical:order numerical:order",
    "range": "range!",
    "order": "order=asc|desc",
    "tags": "pattern extract",
    "ImageUpdateAutomation": "sourceRef!:gitSource interval!:duration suspend:flag git:git "
    "update:update policySelector:selector",
    "gitSource": "apiVersion kind=GitRepository name! namespace",
    "git": "checkout:checkout commit!:commit push:push",
    "checkout": "ref!:gitRef",
    "commit": "author!:author messageTemplate messageTemplateValues:texts signingKey:signingKey",
    "author": "name email!",
    "signingKey": "secretRef!:local type=gpg|ssh",
    "push": "branch refspec options:texts",
    "update": "path strategy=Setters",
    "selector": "matchLabels:texts matchExpressions:[expression]",
    "expression": "key! operator! values:[text]",
    #
    "Alert": "providerRef!:local eventSources!:[watched] eventSeverity=info|error summary "
    "eventMetadata:texts inclusionList:[text] exclusionList:[text] suspend:flag",
    "watched": "apiVersion kind! name! namespace matchLabels:texts",
    "Provider": "type! address channel username proxy commitStatusExpr interval:duration "
    "timeout:minutes suspend:flag secretRef:local certSecretRef:local proxySecretRef:local "
    "serviceAccountName",
    "Receiver": "type! resources!:[woken] events:[text] resourceFilter secretRef:local "
    "oidcProviders:[oidc] interval:duration suspend:flag",
    "woken": "apiVersion kind! name! namespace matchLabels:texts filter",
    "oidc": "issuerURL! audience validations!:[claim] variables:[variable]",
    "claim": "expression! message!",
    "variable": "name! expression!",
}
_FIELD = re.compile(r"(?P<name>\w+)(?P<required>!)?(?::(?P<list>\[)?(?P<shape>\w+)|=(?P<enum>.+))?")


def shape_of_kind(kind: str) -> Shape:
    return {"type": "object", "properties": {"spec": _shape(kind)}}


@cache
def _shape(name: str) -> Shape:
    if name in _SCALARS:
        return _SCALARS[name]
    properties, required = {}, []
    for field in filter(None, map(_FIELD.match, _SHAPES[name].split())):
        shape = _shape(field["shape"] or "text")
        if field["enum"]:
            shape = shape | {"enum": field["enum"].split("|")}
        properties[field["name"]] = {"type": "array", "items": shape} if field["list"] else shape
        if field["required"]:
            required.append(field["name"])
    return {"type": "object", "properties": properties, "required": required}
