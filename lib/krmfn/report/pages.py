"""Filling in the template of an HTML page or a pull-request comment. Users' text is escaped."""

import re
from collections.abc import Iterable
from typing import Any

from krmfn.core.results import printable

# GitHub refuses a comment of more than 65,536 characters.
MOST_COMMENT_CHARACTERS = 60_000


class _Markdown(str):
    """Markdown that must not be escaped again."""


def render(template: str, **context: Any) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    is_html = template.endswith(".html")
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=is_html,
        finalize=None if is_html else _markdown_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(template).render(**context)


def fenced(lines: Iterable[str], language: str) -> str:
    """A Markdown code block that nothing in the lines can end."""
    text = "\n".join(map(printable, lines))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return _Markdown(f"{fence}{language}\n{text}\n{fence}")


def _markdown_text(value: object) -> str:
    """Escapes with character references, so that no name becomes markup, a link or a mention."""
    if isinstance(value, _Markdown):
        return value
    text = " ".join(str(value).split())
    text = re.sub(r"[\\`*_\[\]<>|&~$#!@]|:(?=//)|(?<=www)\.", lambda m: f"&#{ord(m[0])};", text)
    return text.replace("&#64;", "&#64;&#8203;")
