"""The option --report, and writing the file that it names."""

from collections.abc import Callable
from pathlib import Path

import click

from krmfn.core.results import Results

_PAGES, _COMMENT = (".html", ".htm"), ".md"


def _checked(_context: click.Context, _option: click.Parameter, file: Path | None) -> Path | None:
    """Rejects a bad --report file name before any work is done."""
    if file and file.suffix.lower() not in (*_PAGES, _COMMENT):
        raise click.BadParameter("name a file that ends in .html or .md")
    if file and not file.parent.is_dir():
        raise click.BadParameter(f"there is no folder {file.parent}")
    return file


report_option = click.option(
    "--report",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    callback=_checked,
    help="Also write a review page (.html) or a pull-request comment (.md).",
)


def write_report(
    file: Path, html: Callable[[], str], markdown: Callable[[], str], results: Results
) -> None:
    text = markdown() if file.suffix.lower() == _COMMENT else html()
    try:
        file.write_text(text, encoding="utf-8", errors="replace")
    except OSError as error:
        results.error(f"{file}: {error.strerror}", code="write-failed")
