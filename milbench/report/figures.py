"""Matplotlib figures in the pages' style, inline or as files. Pyplot and its global state are not used."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure

from milbench.data.files import replacing
from milbench.report.palette import GRID, INK, MUTED

_STYLE: dict[Any, Any] = {
    "axes.edgecolor": MUTED,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "grid.color": GRID,
    "legend.frameon": False,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "milbench",
    "text.color": INK,
    "text.usetex": False,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
}
_NO_METADATA = {".pdf": {"CreationDate": None}, ".svg": dict.fromkeys(("Creator", "Date", "Format", "Type"))}


@contextmanager
def styled() -> Iterator[None]:
    """Draw inside this block, or in a function that it decorates."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # SVG leaves the choice of font to its reader
        yield


def new_figure(width: float = 7, height: float = 4) -> Figure:
    """An empty figure, in inches."""
    return Figure((width, height), layout="constrained")


def literal(text: str) -> str:
    """A user's text as a label: Matplotlib would read `$...$` as mathematics."""
    return text.replace("$", r"\$")


@styled()
def save_figure(figure: Figure, stem: Path, formats: tuple[str, ...] = ("svg", "pdf")) -> list[Path]:
    """Write `stem.svg` and `stem.pdf`. They hold no date, so the same figure gives the same bytes."""
    paths = [stem.with_name(f"{stem.name}.{kind}") for kind in formats]
    for path in paths:
        with replacing(path) as draft:
            figure.savefig(draft, metadata=_NO_METADATA[path.suffix])
        figure.set_layout_engine(None)  # Laying it out again would take twice as long as drawing it.
    return paths


def inline_svg(path: Path) -> Markup:
    """A saved figure as an element for a page."""
    text = path.read_text(encoding="utf-8")
    return Markup(text[text.index("<svg") :])
