"""One call of a function: text in, text and results out."""

import os
import traceback
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from krmfn.core.directory import read_files, read_objects
from krmfn.core.function import Function
from krmfn.core.generated import generator_of
from krmfn.core.resource import Resource
from krmfn.core.resource_list import CommandLine, ResourceList
from krmfn.core.results import Results
from krmfn.core.stream import Stream, decode, read_stream
from krmfn.errors import ConfigError, KrmError
from krmfn.runner.pipeline import for_pipeline, once_each

if TYPE_CHECKING:
    from krmfn.runner.in_place import Sources

NOT_CHECKED = "not-checked"
_PORCH_LIMIT_MIB = 6
_NEAR_PORCH_LIMIT_BYTES = 5 * 1024 * 1024


@dataclass(frozen=True)
class Request:
    """What the command line asks for."""

    config: str | Path | None = None
    arguments: Mapping[str, str] = field(default_factory=dict)
    given: Sequence[str | Path] = ()
    only_generated: bool = False
    paths: Sequence[Path] = ()  # read instead of standard input
    report_format: str | None = None  # print the results in this format, and no objects
    write: bool = False  # the changes go back into `paths`


@dataclass(frozen=True)
class Response:
    stdout: str
    results: Results
    is_resource_list: bool

    @property
    def exit_code(self) -> int:
        return 1 if self.results.failed else 0


def invoke(function: Function[Any], stdin: bytes, request: Request) -> Response:
    """Never raises for bad input. On failure a ResourceList comes back with its items unchanged."""
    results = Results()
    stream = None
    try:
        with _access(request, results):
            sources = _sources(request.paths) if request.paths else None
            stream = Stream("", sources.items) if sources else read_input(stdin)
            resources = ResourceList(
                stream.items,
                given=read_objects(request.given),
                function_config=stream.function_config,
            )
            is_pipeline = stream.envelope is not None and not request.given
            resources._command_line = CommandLine(request.paths, request.given, is_pipeline)
            resources.results.extend(results)
            results = resources.results
            if sources:
                sources.note_kustomizations(results)
            configs = [read_config(request.config)] if request.config else []
            function.run(resources, configs=configs, arguments=request.arguments)
            if results._unchecked and not results.failed:
                unchecked = "; ".join(results._unchecked)
                results.info(f"{function.name} could not check: {unchecked}", code=NOT_CHECKED)
            if is_pipeline:
                results = for_pipeline(resources)
            if results.failed:
                pass
            elif sources and request.write:
                sources.write(resources)
            elif request.report_format:
                _note_unwritten(stream, resources)
            else:
                return _response(stream, _output_items(resources, request), results)
    except KrmError as error:
        results.caught(error)
    except Exception as error:
        report_bug(error, results)
    if stream is None or stream.envelope is None or request.report_format:
        return Response("", results, is_resource_list=False)
    return _response(stream, stream.original_items(), results)


def read_input(stdin: bytes) -> Stream:
    try:
        stream = read_stream(decode(stdin))
    except KrmError as error:
        raise error._in_file(None) from None
    if stream.envelope is None and len(stream.closing) == len(stream.text):
        # Succeeding with empty output would make kpt delete the package.
        message = "standard input is empty; pipe in a ResourceList or YAML documents"
        raise KrmError(message, code="empty-input")
    for item in stream.items:
        if not item.kind and not isinstance(item.value, dict):
            raise KrmError(f"standard input: line {item.line()}: this is not a Kubernetes object")
    return stream


def read_config(path: str | Path) -> Resource:
    items = [item for _, stream in read_files([path]) for item in stream.items]
    if len(items) != 1:
        raise ConfigError(f"{path} must hold one config object, but holds {len(items)}")
    return items[0]


def report_bug(error: Exception, results: Results) -> None:
    if os.environ.get("KRMFN_DEBUG"):
        raise error
    # The exception's own text could quote a Secret.
    frame = traceback.extract_tb(error.__traceback__)[-1]
    results.error(
        f"internal error: {type(error).__name__} in {Path(frame.filename).name}, line "
        f"{frame.lineno}. Set KRMFN_DEBUG=1 for a traceback, and report it",
        code="internal-error",
    )


def _sources(paths: Sequence[Path]) -> "Sources":
    from krmfn.runner.in_place import Sources  # hosts never need it, and start-up counts

    return Sources(paths)


def _access(request: Request, results: Results) -> AbstractContextManager[None]:
    if not request.write:
        return nullcontext()
    from krmfn.core import writer

    return writer.access(writer.common_folder(request.paths), results)


def _note_unwritten(stream: Stream, resources: ResourceList) -> None:
    is_edited = any(item._piece is None or item.text != item._piece.text for item in resources)
    if is_edited or len(resources) != len(stream.items):
        resources.results.warning(
            "the function made changes, and none was written: with PATH or --format only the "
            "results are printed. Pass PATH with --write to edit the files",
            code="changes-not-written",
        )


def _output_items(resources: ResourceList, request: Request) -> list[Resource]:
    if not request.only_generated:
        return list(resources)
    return [
        item
        for item in resources
        if generator_of(item) == resources._function
        or (item in resources._added and item._piece is None)
    ]


def _response(stream: Stream, items: list[Resource], results: Results) -> Response:
    if stream.envelope is None:
        return Response(stream.write_documents(items), results, is_resource_list=False)
    text = stream.write_items(items)
    if (size := len(text.encode())) > _NEAR_PORCH_LIMIT_BYTES:
        results.warning(
            f"the output is {size / 2**20:.1f} MiB, and Porch refuses more than "
            f"{_PORCH_LIMIT_MIB} MiB; if Porch renders this package, split it",
            code="large-output",
        )
    is_kpt = any(item.kind == "Kptfile" for item in stream.items)
    shown = once_each(results) if is_kpt else results
    stdout = stream.write_resource_list(text, [result.to_krm() for result in shown])
    return Response(stdout, results, is_resource_list=True)
