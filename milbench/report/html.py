"""The report: one page that holds everything that it shows."""

from pathlib import Path

from milbench.analysis.details import remarks
from milbench.analysis.wording import spelt
from milbench.phrases import counted
from milbench.report import boards, charts, fits, origins, pairs, sweeps
from milbench.report.page import Payload, Selector, render, write_page
from milbench.report.rankings import Rankings
from milbench.report.vega import colour
from milbench.results.records import Run

_HELPERS: dict[str, object] = {"boards": boards, "charts": charts, "fits": fits, "origins": origins}
_HELPERS |= {"sweeps": sweeps, "data_pairs": pairs.data_pairs}
_HELPERS |= {"counted": counted, "spelt": spelt, "remarks": remarks}


def write_report(run: Run, metric: str | None, path: Path, force: bool = False) -> None:
    rankings = Rankings(run, metric)
    standings = rankings.by().standings
    datasets: dict[str, str | None] = {"All data sets": None} if len(rankings.trials) > 1 else {}
    learners = {name: row for row, name in enumerate(run.learners)}
    order = sorted(standings.order, key=lambda row: run.learners[row] != standings.focus)
    choices = {
        "metric": Selector("Metric", {metric: metric for metric in rankings.metrics}),
        "data": Selector("Data set", datasets | {title: title for title in rankings.test_sets}),
        "a": Selector("Learner A", learners, order[0]),
        "b": Selector("Learner B", learners, order[:2][-1]),
    }
    texts = {metric: rankings.head_to_head(metric) for metric in rankings.metrics}
    payload = Payload(choices, pairs=texts, colours=[colour(row) for row in learners.values()])
    write_page(path, "report.html", payload, force, rankings=rankings, run=run, **_HELPERS)


def notebook_view(run: Run) -> str:
    """The verdict and the leaderboard, with no style or script that could reach the rest of the notebook."""
    return render("notebook.html", rankings=Rankings(run), run=run, **_HELPERS)
