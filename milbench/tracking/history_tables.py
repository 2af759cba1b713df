"""A history as tables, for the terminal and the page."""

import math
from collections import Counter

from asv.util import human_value
from rich.console import Console

from milbench.phrases import counted
from milbench.report.table import MISSING, Cell, Table, Tone
from milbench.report.terminal import print_table
from milbench.tracking.steps import Step
from milbench.tracking.stored import Curve, Point
from milbench.tracking.timeline import History

Series = dict[Curve, list[Point]]
_TONES: dict[str, Tone] = {"regression": "bad", "failure": "bad", "improvement": "good"}
_MOST_ROWS = 60


def show(history: History, console: Console) -> None:
    """The values at every commit or, where those would flood the terminal, the latest; then the steps."""
    tables = {title: values_table(series, history.found) for title, series in by_subject(history).items()}
    if sum(len(table.rows) for table in tables.values()) > _MOST_ROWS:
        tables = {"Latest values (choose with --bench to see every commit)": _latest_table(history)}
    if history.found:
        steps = steps_table(history)  # The messages are too wide for a column.
        tables["Steps"] = Table(steps.headings[:-1], [row[:-1] for row in steps.rows], keys=2)
        messages = dict.fromkeys((commits_of(step), _message(step)) for step in history.found)
        tables["Their commits"] = Table(["Commit", "Message"], messages)
    for title, table in tables.items():
        console.print(title, style="bold", markup=False, highlight=False)
        print_table(table, console)
        console.print()
    for line in (*history.notes, summary(history)):
        console.print(line, markup=False, highlight=False, soft_wrap=True)


def summary(history: History) -> str:
    commits = len({point.commit for points in history.series.values() for point in points})
    counts = Counter(step.verdict for step in history.found)
    steps = ", ".join(counted(count, verdict) for verdict, count in counts.items())
    return f"{counted(commits, 'commit')} measured: {steps or 'no steps'}."


def by_subject(history: History) -> dict[str, Series]:
    groups: dict[str, Series] = {}
    for curve, title in _titles(history).items():
        groups.setdefault(title, {})[curve] = history.series[curve]
    return groups


def _titles(history: History) -> dict[Curve, str]:
    """Each curve's subject, with its machine and environment where there are several."""
    several = len({(curve.machine, curve.environment) for curve in history.series}) > 1
    return {
        c: f"{c.subject} on {c.machine}, {c.environment}" if several else c.subject for c in history.series
    }


def commits_of(step: Step) -> str:
    """The commit that made the step or, if those before it were not measured, the range that holds it."""
    return step.commit.short if step.span == 1 else f"{step.previous.short}..{step.commit.short}"


def _message(step: Step) -> str:
    message = step.commit.message
    return message if step.span == 1 else f"one of {step.span} commits, up to: {message}"


def steps_table(history: History) -> Table:
    titles, rows = _titles(history), list[list[Cell | str]]()
    for step in history.found:
        curve = step.curve
        rows.append(
            [
                commits_of(step),
                Cell(step.verdict, tone=_TONES[step.verdict]),
                " ".join(filter(None, (titles[curve], curve.measure, curve.data and f"on {curve.data}"))),
                _cell(step.before, curve.unit),
                _cell(step.after, curve.unit),
                _message(step),
            ]
        )
    return Table(["Commit", "Step", "Benchmark", "Before", "After", "Message"], rows)


def values_table(series: Series, steps: list[Step]) -> Table:
    """For one subject: a row per data set and commit, and a column per measure."""
    tones = {(step.curve, step.commit): _TONES[step.verdict] for step in steps}
    cells: dict[tuple[str, ...], dict[str, Cell]] = {}
    points = [(curve, point) for curve in series for point in series[curve]]
    for curve, point in sorted(points, key=lambda pair: (pair[0].data, pair[1].commit.position)):
        cell = _cell(point.value, curve.unit, tones.get((curve, point.commit), ""), point.commit.message)
        cells.setdefault((point.commit.short, curve.data), {})[curve.measure] = cell
    return _wide(["Commit", "Data"], cells)


def _latest_table(history: History) -> Table:
    """Of the benchmarks that run on data, as every learner's do, if there are any."""
    cells: dict[tuple[str, ...], dict[str, Cell]] = {}
    titles = _titles(history)
    for curve in [curve for curve in titles if curve.data] or titles:
        latest = history.series[curve][-1]
        row = cells.setdefault((titles[curve], curve.data, latest.commit.short), {})
        row[curve.measure] = _cell(latest.value, curve.unit)
    return _wide(["Learner", "Data", "Commit"], cells)


def _wide(headings: list[str], cells: dict[tuple[str, ...], dict[str, Cell]]) -> Table:
    measures = list(dict.fromkeys(measure for row in cells.values() for measure in row))
    rows = [[*names, *(row.get(measure, MISSING) for measure in measures)] for names, row in cells.items()]
    return Table([*headings, *measures], rows, keys=2)


def _cell(value: float, unit: str, tone: Tone = "", hint: str = "") -> Cell:
    if math.isnan(value):
        return Cell("failed", value, "bad", hint)
    return Cell(_text(value, unit), value, tone, hint)


def _text(value: float, unit: str) -> str:
    """Times and sizes as asv writes them."""
    if unit not in ("seconds", "bytes"):
        return f"{value:.3f}"
    return str(human_value(value, unit)) + ("B" if unit == "bytes" else "")
