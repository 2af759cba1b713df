"""HTML pages that stand alone. Python words every view that a reader can choose; the script swaps them."""

import base64
import gzip
import itertools
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from milbench.data.files import check_outputs, is_page, write_text
from milbench.report import vega


@dataclass(frozen=True)
class Selector:
    """A menu at the top of the page. `options` holds what the template gets, by the text that is shown."""

    label: str
    options: dict[str, Any]
    default: int = 0


class Payload:
    """All that a page's script needs, compressed."""

    def __init__(self, choices: dict[str, Selector], **content: Any) -> None:
        self.choices, self.content = choices, content
        self.views: list[dict[str, str]] = []

    def view(self, *by: str, caller: Callable[..., str], also: str = "") -> Markup:
        """A part of the page that follows the menus `by`. It is written out for their defaults.

        With `also`, it appears a second time, following that menu in place of the last.
        """
        menus = [enumerate(self.choices[name].options.values()) for name in by]
        texts = {}
        for chosen in itertools.product(*menus):
            indices, options = zip(*chosen, strict=True)
            texts[" ".join(map(str, indices))] = str(caller(*options)).strip()
        self.views.append(texts)
        slot, slots = Markup('<div data-view="{}" data-by="{}" data-key="{}">{}</div>'), Markup()
        for names in [by, (*by[:-1], also)] if also else [by]:
            key = " ".join(str(self.choices[name].default) for name in names)
            slots += slot.format(len(self.views) - 1, " ".join(names), key, Markup(texts[key]))
        return slots

    def packed(self) -> str:
        text = json.dumps(self.content | {"views": self.views, "config": vega.CONFIG}, allow_nan=False)
        return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


@cache
def _environment() -> Environment:
    loader = PackageLoader("milbench.report")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)


def render(template: str, **context: Any) -> str:
    """Fill in a file of `templates/`. A whole page extends `page.html`."""
    return _environment().get_template(template).render(context)


def write_page(path: Path, template: str, payload: Payload, force: bool, **context: Any) -> None:
    check_outputs([path], force=force, is_own=is_page)
    write_text(path, render(template, payload=payload, library=Markup(vega.script()), **context))
