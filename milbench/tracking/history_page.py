"""A history as an offline page: for each learner, a panel of curves per measure, with the steps marked."""

import math
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from milbench.report.drawing import Axis, Drawing
from milbench.report.page import write_page
from milbench.report.palette import COLOURS, MUTED, RED
from milbench.tracking.history_tables import Series, by_subject, steps_table, summary, text, values_table
from milbench.tracking.steps import Step
from milbench.tracking.timeline import History

_MOST_TICKS = 8
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 250, 28, 188
_MARKS = {"regression": RED, "failure": RED, "improvement": COLOURS[2]}
_LINE_COLOURS = [colour for colour in COLOURS if colour not in _MARKS.values()]


def write_history(history: History, path: Path) -> None:
    subjects = [
        (title, _panels(series, history.found), values_table(series, history.found))
        for title, series in by_subject(history).items()
    ]
    write_page(
        path,
        "history.html",
        summary=summary(history),
        notes=history.notes,
        places=sorted({f"{curve.machine} ({curve.environment})" for curve in history.series}),
        steps=steps_table(history),
        subjects=subjects,
    )


def _panels(series: Series, steps: list[Step]) -> list[Drawing]:
    colours = dict(zip(dict.fromkeys(curve.data for curve in series), cycle(_LINE_COLOURS), strict=False))
    return [
        _panel(measure, {c: points for c, points in series.items() if c.measure == measure}, steps, colours)
        for measure in dict.fromkeys(curve.measure for curve in series)
    ]


def _panel(measure: str, series: Series, steps: list[Step], colours: dict[str, str]) -> Drawing:
    commits = sorted({p.commit for points in series.values() for p in points}, key=lambda c: c.position)
    places = {commit: place for place, commit in enumerate(commits)}
    x = Axis(-0.5, len(commits) - 0.5, _LEFT, _RIGHT, [])
    y = _value_axis([point.value for points in series.values() for point in points], next(iter(series)).unit)
    drawing = Drawing(measure, _RIGHT + 4, _BOTTOM + 72 + 16 * sum(bool(curve.data) for curve in series))
    drawing.axes(x, y, "", "")
    drawing.text((_LEFT + _RIGHT) / 2, 10, measure, "middle")
    for commit in commits[:: -math.ceil(len(commits) / _MOST_TICKS)]:
        drawing.text(float(x(places[commit])), _BOTTOM + 5, commit.short, "end", MUTED, upright=True)
    for row, (curve, points) in enumerate(series.items()):
        colour, measured = colours[curve.data], [point for point in points if math.isfinite(point.value)]
        along, heights = x([places[p.commit] for p in measured]), y([p.value for p in measured])
        drawing.line(along, heights, colour, 1.5)
        for point, place, height in zip(measured, along, heights, strict=True):
            drawing.dot(place, height, colour, hint=f"{point.commit.short}: {text(point.value, curve.unit)}")
        if curve.data:
            drawing.text(_LEFT, _BOTTOM + 78 + 16 * row, f"● {curve.data}", colour=colour)
    marks = {(step.commit, step.verdict) for step in steps if step.curve in series}
    for commit, verdict in sorted(marks, key=lambda mark: (mark[0].position, mark[1])):
        place, colour, rose = float(x(places[commit] - 0.5)), _MARKS[verdict], verdict != "improvement"
        label = f"{'▲' if rose else '▼'} {commit.short}"
        drawing.line(place, (_TOP, _BOTTOM), colour, dashes=(4, 3))
        drawing.text(place - 8, _TOP if rose else _BOTTOM, label, "end" if rose else "start", colour, True)
    return drawing


def _value_axis(values: list[float], unit: str) -> Axis:
    finite = [0.0, *filter(math.isfinite, values)]
    axis = Axis.around(finite if any(finite) else [0, 1], _BOTTOM, _TOP, 4)
    return replace(axis, ticks=[(value, text(value, unit) if value else "0") for value, _ in axis.ticks])
