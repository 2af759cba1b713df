"""HTML pages that stand alone: style, script and figures are inline, and all text is escaped."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from milbench.data.files import write_text


@cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("milbench.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(template: str, **context: Any) -> str:
    """Fill in a file of `templates/`. A whole page extends `page.html`."""
    return _environment().get_template(template).render(context)


def write_page(path: Path, template: str, **context: Any) -> None:
    write_text(path, render(template, **context))
