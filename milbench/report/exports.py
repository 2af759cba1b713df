"""The report's tables and figures as files, for a paper."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from milbench.analysis import frames
from milbench.data.files import write_text
from milbench.data.spreadsheet import write_csv
from milbench.report import boards, charts, fits, sweeps
from milbench.report.folder import exports_folder
from milbench.report.markup import latex, markdown, markdown_text
from milbench.report.pairs import data_pairs
from milbench.report.rankings import Rankings
from milbench.report.table import Table
from milbench.report.vega import Chart, figure_files, save
from milbench.results.records import Run

Item = TypeVar("Item")
_MOST_LEARNERS = 3
"""A chart of a single learner is exported for so many, from the best down."""


def write_exports(run: Run, metric: str | None, folder: Path, force: bool = False) -> list[Path]:
    """Returns the files that it wrote."""
    rankings = Rankings(run, metric)
    tables = {
        "leaderboard.csv": frames.leaderboard(run, metric),
        "pairwise.csv": frames.pairs(run, metric),
        "ranking.csv": frames.ranking(run, metric),
    }
    if len(rankings.subgroups):
        tables["subgroups.csv"] = rankings.subgroups
    texts = {"verdict.md": "\n\n".join(map(markdown_text, rankings.verdict() + rankings.caveats())) + "\n"}
    for name, table in _tables(rankings):
        if table.rows:
            texts |= {f"{name}.tex": latex(table), f"{name}.md": markdown(table)}
    figures = {name: chart for name, chart in _charts(rankings) if chart}
    names = [*tables, *texts, *figure_files(figures)]
    with exports_folder(folder, force).writing(names):
        for name, frame in tables.items():
            write_csv(frame, folder / name)
        for name, text in texts.items():
            write_text(folder / name, text)
        save(figures, folder)
    return sorted(folder / name for name in names)


def _tables(rankings: Rankings) -> Iterator[tuple[str, Table]]:
    pairs = rankings.by()
    yield "leaderboard", boards.leaderboard(pairs)
    yield "assumptions", boards.assumptions(rankings.run)
    yield "pairwise", pairs.listed(pairs.widest_scope, every_pair=True)
    yield "pairwise-data", data_pairs(pairs.standings)
    yield "subgroups", boards.subgroups(rankings.subgroups, rankings.metric)
    for stem, test_set in _by_file_name(rankings.test_sets).items():
        if len(rankings.test_sets) > 1:
            yield f"leaderboard-{stem}", boards.dataset_board(test_set.pairs, test_set.trials)
    by_metric = {name: rankings.by(name).standings for name in rankings.run.metrics}
    for stem, standings in _by_file_name(by_metric).items():
        is_wide = len(standings.trials) > len(standings.learners)  # and pages are tall
        for kind, with_intervals in (("scores", True), ("means", False)):
            table = boards.metric_by_dataset(standings, with_intervals)
            yield f"{kind}-{stem}", table.transposed("data set") if is_wide else table


def _charts(rankings: Rankings) -> Iterator[tuple[str, Chart | None]]:
    yield "critical-difference", charts.ranks(rankings.by())
    yield "time", charts.times(rankings.by().standings)
    yield "sweeps", sweeps.chart(rankings.by().standings)
    for stem, test_set in _by_file_name(rankings.test_sets).items():
        standings, trials = test_set.pairs.standings, test_set.trials
        yield f"intervals-{stem}", charts.intervals(standings, trials)
        yield f"roc-{stem}", charts.roc_curves(trials)
        panels = defaultdict(list)
        for row in standings.order_on(trials)[:_MOST_LEARNERS]:
            for kind, chart in fits.charts_of(trials, row).items():
                panels[kind].append({"title": standings.learners[row], "hconcat": chart.panels})
        yield from ((f"{kind}-{stem}", Chart(kind, each)) for kind, each in panels.items())


def _by_file_name(items: dict[str, Item]) -> dict[str, Item]:
    """Short, distinct and fit for any file system, whatever path or parameters a name holds."""
    found: dict[str, Item] = {}
    for position, (name, item) in enumerate(items.items(), 1):
        stem = re.sub(r"\W+", "-", name.lower())[-50:].strip("-") or str(position)
        while stem in found:
            stem += f"-{position}"
        found[stem] = item
    return found
