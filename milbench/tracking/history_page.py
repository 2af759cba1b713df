"""A history as an offline page: for each learner, a panel of curves per measure, with the steps marked."""

import math
from pathlib import Path

from milbench.report.page import Payload, Selector, write_page
from milbench.report.vega import Chart, Spec, axis, colour, layer, lines
from milbench.tracking.history_tables import (
    Series,
    by_subject,
    commits_of,
    steps_table,
    summary,
    values_table,
)
from milbench.tracking.steps import Step
from milbench.tracking.timeline import History

_WORSE, _BETTER = "#d55e00", "#009e73"
_SYMBOLS = {"regression": "▲", "improvement": "▼", "failure": "✕"}
_UNITS = {"seconds": "s", "bytes": "B"}
_KEY = (
    "A dashed line marks the commit of a step, and a band a range of commits that holds one. A gap with a "
    "cross is a failure."
)


def write_history(history: History, path: Path, force: bool = False) -> None:
    groups, names = by_subject(history), list(dict.fromkeys(curve.data for curve in history.series))
    subjects = {
        title: {
            "chart": _chart(title, series, history.found, names),
            "numbers": values_table(series, history.found),
        }
        for title, series in groups.items()
    }
    moved = (i for i, series in enumerate(groups.values()) if any(s.curve in series for s in history.found))
    write_page(
        path,
        "history.html",
        Payload({"subject": Selector("Benchmark", subjects, next(moved, 0))}),
        force,
        summary=summary(history),
        notes=history.notes,
        places=sorted({f"{curve.machine} ({curve.environment})" for curve in history.series}),
        steps=steps_table(history),
    )


def _chart(title: str, series: Series, steps: list[Step], datasets: list[str]) -> Chart:
    """Steps are named in the caption, where they cannot overprint."""
    steps = [step for step in steps if step.curve in series]
    panels = [
        _panel(
            {curve: points for curve, points in series.items() if curve.measure == measure}, steps, datasets
        )
        for measure in dict.fromkeys(curve.measure for curve in series)
    ]
    named = dict.fromkeys(f"{_SYMBOLS[step.verdict]} {commits_of(step)} {step.verdict}" for step in steps)
    colours = {curve.data or curve.subject: colour(datasets.index(curve.data)) for curve in series}
    return Chart(title, panels, f"{_KEY} {', '.join(named)}", colours)


def _panel(series: Series, steps: list[Step], datasets: list[str]) -> Spec:
    first = next(iter(series))
    commits = sorted({p.commit for points in series.values() for p in points}, key=lambda c: c.position)
    x: Spec = {
        "field": "x",
        "type": "ordinal",
        "title": None,
        "axis": {"labelOverlap": True, "labelSeparation": 4},
    }
    x["scale"] = {"domain": [commit.short for commit in commits], "type": "point"}
    y = axis("y", first.measure, zero=True)
    if first.unit in _UNITS:
        y["axis"]["labelExpr"] = f"format(datum.value, '~s') + '{_UNITS[first.unit]}'"
    curves = [
        {"name": curve.data or curve.subject, "index": datasets.index(curve.data)}
        | {"x": [point.commit.short for point in points], "y": [point.value for point in points]}
        for curve, points in series.items()
    ]
    single: list[Spec] = []
    ranges: list[Spec] = []
    for step in (step for step in steps if step.curve in series):
        mark = {
            "x": step.commit.short,
            "from": step.previous.short,
            "name": f"{commits_of(step)}: {step.verdict}",
        }
        mark["colour"] = _BETTER if step.verdict == "improvement" else _WORSE
        (single if step.span == 1 else ranges).append(mark)
    failures = [{"x": p.commit.short} for points in series.values() for p in points if math.isnan(p.value)]
    marked = {"x": x, "color": {"field": "colour", "scale": None}, "tooltip": {"field": "name"}}
    marks = (
        layer("rect", marked | {"x2": {"field": "from"}}, ranges, opacity=0.2),
        layer("rule", marked, single, strokeDash=[4, 3]),
        layer(
            "point",
            {"x": x},
            failures,
            y="height",
            shape="cross",
            angle=45,
            size=120,
            color=_WORSE,
            filled=True,
        ),
    )
    panel = lines(curves, x, y, *marks, width=420) | {"height": 180}
    return panel | {"resolve": {"scale": {"color": "independent"}}}
