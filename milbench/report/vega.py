"""Charts as Vega-Lite specifications. A page draws them in the browser, and `save` writes them as files.

A user's text goes into data and titles, and never into an expression.
"""

import colorsys
import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import vl_convert

from milbench.data.cache import cache_folder
from milbench.data.files import replacing, write_text
from milbench.report.table import one_line

Spec = dict[str, Any]

INK, MUTED, GRID = "#1f2933", "#66727f", "#dfe4ea"
"""`page.css` replaces these three in the dark theme."""
SMALL, WIDE = 250, 560
"""A small panel fits a phone as it is. A wider one shrinks, while its text keeps its size."""
_CHARTS_PER_WORKER = 40
_COLOURS = ("#1f83c3", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8f6bd1")
_DASHES = ([1, 0], [6, 2], [2, 2], [7, 2, 2, 2])
_TEXT = {"labelFontSize": 12, "titleFontSize": 12, "titleFontWeight": "normal", "labelLimit": 0}
_TEXT |= {"labelColor": INK, "titleColor": INK}
CONFIG: Spec = {
    "aria": False,  # Vega-Lite would write the titles into expressions.
    "font": "Helvetica, Arial, sans-serif",
    "lineBreak": "\n",
    "view": {"stroke": None, "continuousWidth": SMALL, "continuousHeight": SMALL},
    "axis": _TEXT | {"gridColor": GRID, "domainColor": MUTED, "tickColor": MUTED, "labelSeparation": 6},
    "legend": _TEXT | {"orient": "bottom"},
    "title": {"color": INK, "fontSize": 12, "subtitleColor": MUTED, "subtitleFontSize": 12},
    "text": {"color": INK, "fontSize": 12},
    "rule": {"color": MUTED},
    "scale": {"zero": False},
    "mark": {"color": _COLOURS[0]},
    "range": {"category": _COLOURS},
}


@dataclass(frozen=True)
class Chart:
    """Panels side by side. `series` holds the colour of each line that a reader can pick out."""

    title: str
    panels: list[Spec]
    caption: str = ""
    series: dict[str, str] = field(default_factory=dict)

    @property
    def specs(self) -> list[Spec]:
        return [plain(panel) for panel in self.panels]


def plain(value: Any) -> Any:
    """What JSON can hold: lists for arrays, six digits, null for NaN and infinity, and printable text."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    if isinstance(value, str):
        return "\n".join(map(one_line, value.split("\n")))
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def colour(index: int) -> str:
    """Of the learner at this position in the run. After the first seven, hues step by the golden angle."""
    if index < len(_COLOURS):
        return _COLOURS[index]
    shade = colorsys.hls_to_rgb(index * 0.382 % 1, (0.38, 0.5, 0.62)[index % 3], 0.55)
    return "#" + bytes(round(255 * part) for part in shade).hex()


def axis(name: str, title: str | None = None, **scale: Any) -> Spec:
    """An encoding of the field `name` as a position. The keywords are those of Vega-Lite's scales."""
    ticks = {"tickCount": 4, "format": "~g"} if scale.get("type") == "log" else {"tickCount": 5}
    return {"field": name, "type": "quantitative", "title": title, "axis": ticks, "scale": scale}


def layer(mark: str, encoding: Spec, rows: Sequence[Spec] | None = None, **style: Any) -> Spec:
    """One kind of mark. Without `rows`, it draws the data of its panel."""
    own_data = {} if rows is None else {"data": {"values": rows}}
    return {"mark": {"type": mark, **style}, "encoding": encoding, **own_data}


def dot_rows(rows: list[Spec], x: Spec, *more: Spec) -> Spec:
    """Each row has a `label`, a `value` and a `colour`. It may have `low` and `high`, and may be `hollow`."""
    own = {"field": "colour", "type": "nominal", "scale": None}
    fill = {"condition": {"test": "datum.hollow", "value": 0}, "value": 1}
    interval = {"x": x | {"field": "low"}, "x2": {"field": "high"}, "color": own}
    hints = [{"field": "label", "title": "name"}, {"field": "value"}]
    dot = {"x": x, "stroke": own, "fill": own, "fillOpacity": fill, "tooltip": hints}
    tallest = max((row["label"].count("\n") for row in rows), default=0)
    labels: Spec = {"title": None, "ticks": False, "grid": True, "labelPadding": 8, "labelLineHeight": 13}
    labels["labelOffset"] = {"expr": r"-6.5 * (length(split(datum.label, '\n')) - 1)"}
    return {
        "width": WIDE,
        "height": {"step": 19 + 13 * tallest},
        "data": {"values": rows},
        "encoding": {"y": {"field": "label", "type": "nominal", "sort": None, "axis": labels}},
        "layer": [layer("point", dot, size=70, opacity=1), layer("rule", interval, strokeWidth=2), *more],
    }


def lines(series: list[Spec], x: Spec, y: Spec, *more: Spec, dots: bool = True, width: int = WIDE) -> Spec:
    """Each of the series has a `name`, the `index` of its colour, and arrays `x` and `y`.

    Arrays `low` and `high` add a band. NaN leaves a gap. The signal `picked` fades all lines but one.
    """
    names, indices = [line["name"] for line in series], [line["index"] for line in series]
    named = {"field": "name", "type": "nominal", "title": None}
    colours = named | {"scale": {"domain": names, "range": [colour(index) for index in indices]}}
    dashes = named | {"scale": {"domain": names, "range": [_DASHES[i % len(_DASHES)] for i in indices]}}
    arrays = [key for key in ("x", "y", "low", "high") if key in series[0]]

    def marks(mark: str, opacity: float, encoding: Spec, **style: Any) -> Spec:
        fade = {"condition": {"test": "picked && picked != datum.name", "value": 0.06}, "value": opacity}
        shared = {"x": x, "y": y, "color": colours, "opacity": fade, "tooltip": {"field": "name"}}
        return layer(mark, shared | encoding, series, **style) | {"transform": [{"flatten": arrays}]}

    layers = [*more, marks("line", 1, {"strokeDash": dashes, "order": {"value": None}}, clip=not dots)]
    if "low" in arrays:
        layers.insert(0, marks("area", 0.15, {"y": y | {"field": "low"}, "y2": {"field": "high"}}))
    if dots:
        hints = [{"field": "name"}, {"field": "x"}, {"field": "y", "title": "value"}]
        layers.append(marks("circle", 1, {"tooltip": hints}, size=30))
    return {"width": width, "params": [{"name": "picked", "value": ""}], "layer": layers}


def colours_of(series: list[Spec]) -> dict[str, str]:
    return {line["name"]: colour(line["index"]) for line in series}


def figure_files(names: Iterable[str]) -> list[str]:
    return [f"{name}.{kind}" for name in names for kind in ("svg", "pdf")]


def save(charts: Mapping[str, Chart], folder: Path) -> None:
    """As the `figure_files` of their names. Drawing holds the interpreter's lock, so many get processes."""
    workers = min(joblib.cpu_count(), 1 + len(charts) // _CHARTS_PER_WORKER)
    drawn = joblib.Parallel(workers)(joblib.delayed(_drawn)(chart) for chart in charts.values())
    for name, content in zip(figure_files(charts), chain.from_iterable(drawn), strict=True):
        with replacing(folder / name) as draft:
            draft.write_bytes(content)


def _drawn(chart: Chart) -> tuple[bytes, bytes]:
    panels = chart.specs
    signals = {signal["name"]: signal for panel in panels for signal in panel.pop("params", [])}
    spec = {"concat": panels, "columns": 3, "params": list(signals.values()), "config": CONFIG}
    if chart.series:
        spec["config"] = CONFIG | {"legend": _TEXT | {"symbolLimit": 0, "symbolOpacity": 1}}
    else:
        spec["resolve"] = {"scale": {"color": "independent", "opacity": "independent"}}
    svg = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    return svg.encode(), vl_convert.svg_to_pdf(svg)


def script() -> str:
    """Vega and Vega-Lite, for a page. Bundling them takes longer than a small run, so the result is kept."""
    path = cache_folder("scripts") / f"vega-{vl_convert.__version__}.js"  # type: ignore[attr-defined]
    with suppress(OSError):
        return path.read_text(encoding="utf-8")
    bundle = vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")
    with suppress(OSError):  # The cache may be read-only.
        write_text(path, bundle)
    return bundle
