"""The option requirePinned."""

from collections.abc import Mapping

from krmfn import Results
from krmfn.core.variables import has_placeholder, substitute
from krmfn.kube.images import Reference
from krmfn_functions.set_image.places import Place


def check_pinned(
    place: Place, written: Reference, level: str, variables: Mapping[str, str], results: Results
) -> None:
    image = Reference.parse(substitute(str(written), variables))
    has_tag = level == "tag" and image.tag not in ("", "latest")
    item, field = place.name.holder.item, place.name.field
    if has_placeholder(image.digest or image.tag or image.name.rpartition("/")[2]):
        unknown = "a placeholder decides its version; give its value in the option vars"
    elif not image.is_valid:
        unknown = "it is not an image reference"
    elif image.digest or has_tag:
        return
    elif place.tag and not image.tag and level == "tag":
        unknown = "its tag is set elsewhere, such as in the chart"
    else:
        lack = "has no digest" if level == "digest" else "is not pinned to a version"
        remedy = "add one" if level == "digest" else "give it a digest or a tag other than latest"
        results.error(f"{image} {lack}; {remedy}", item, field=field, code="image-unpinned")
        return
    message = f"could not check that {written} is pinned: {unknown}"
    results.warning(message, item, field=field, code="image-unchecked")
