"""Results for the user of a pipeline, who has no command line and reads what the host prints."""

from collections.abc import Iterator
from dataclasses import replace

from krmfn.core.packages import Packages
from krmfn.core.resource_list import ResourceList
from krmfn.core.results import WITH_GIVEN, Result, Results, without_flags


def for_pipeline(resources: ResourceList) -> Results:
    """Advise no flag, and give each file's path from the package whose pipeline is running.

    kpt prints every result twice, so there a mere consequence of another result is left out.
    """
    packages = Packages(resources)

    def adapted(result: Result) -> Result:
        folder = packages.start_of_path(result.item) if result.item else ""
        if not (folder or WITH_GIVEN in result.message):
            return result
        return replace(result, message=without_flags(result.message), _package=folder)

    shown = (each for each in resources.results if not (each._is_consequence and packages.is_kpt))
    results = Results()
    results.extend(map(adapted, shown))
    return results


def once_each(results: Results) -> Iterator[Result]:
    """kpt prints every result, so one finding about several objects becomes one result."""
    alike: dict[object, list[Result]] = {}
    for result in results:
        is_own = result.proposed is not None or result.item is None
        key = id(result) if is_own else (result.severity, result.code, result.message, result.field)
        alike.setdefault(key, []).append(result)
    for first, *others in alike.values():
        if not others:
            yield first
            continue
        places = (f"{r.item} ({r.file})" if r.file else str(r.item) for r in (first, *others))
        message = f"{first.message.removesuffix('.')}. This holds for {', '.join(places)}"
        yield replace(first, message=message)
