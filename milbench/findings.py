"""`Results`: a run, with the tables and reports that can be made from it."""

import io
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

import pandas as pd
from rich.console import Console

from milbench.analysis import frames
from milbench.analysis.pairwise import ROPE, RUN_FOCUS
from milbench.errors import InputError
from milbench.parameters import Range, check_value
from milbench.registry import Plugins, registry_for
from milbench.report.exports import write_exports
from milbench.report.html import notebook_view, write_report
from milbench.report.terminal import show
from milbench.results.reading import read_runs
from milbench.results.records import Run
from milbench.results.scoring import rescored


class Results(Run):
    """What `compare` returns. `metric` chooses what ranks the learners; by default the run's first does."""

    @classmethod
    def of(cls, run: Run) -> "Results":
        return cls(**{field.name: getattr(run, field.name) for field in fields(run)})

    def leaderboard(self, metric: str | None = None, *, level: str = "bag") -> pd.DataFrame:
        """A row per data set and learner, best first: means, intervals, ranks, costs, and counts of folds.

        A learner that lacks a fold ranks last on that data set, whatever its mean over the others. With
        `level="group"`, each group's bags (a patient's slides) are pooled into one prediction.
        """
        return frames.leaderboard(self._having(metric), metric, level)

    def ranking(self, metric: str | None = None, *, level: str = "bag") -> pd.DataFrame:
        """A row per learner, in the order of mean rank across the data sets."""
        return frames.ranking(self._having(metric), metric, level)

    def pairwise(
        self,
        metric: str | None = None,
        rope: float = ROPE,
        *,
        focus: str | None = RUN_FOCUS,
        of: str = "learners",
        level: str = "bag",
    ) -> pd.DataFrame:
        """A row per data set and pair of learners and, with several data sets, per pair across "all".

        `difference` is a minus b. `better` names the one that is significantly better, if either is.
        Differences within `rope` count towards `chance_equivalent`. With a `focus`, which by default is the
        run's, only that learner's pairs are tested. With `of="data"`, data sets that hold the same bags are
        compared, for each learner.
        """
        check_value("pairwise", "rope", rope, Range(0))
        check_value("pairwise", "of", of, "learners", "data")
        if of == "data":
            return frames.data_pairs(self._having(metric), metric, rope, level)
        return frames.pairs(self._having(metric), metric, rope, focus, level)

    def subgroups(self) -> pd.DataFrame:
        """A row per data set, cohort, value of a `by` column and learner: each metric with its interval."""
        return frames.subgroups(self).copy()

    def friedman(self, metric: str | None = None) -> tuple[float, float]:
        """Friedman's statistic and its p-value; NaN short of two data sets and three learners."""
        return frames.standings_of(self._having(metric), metric)[0].friedman

    def verdict(self, metric: str | None = None, *, focus: str | None = RUN_FOCUS, level: str = "bag") -> str:
        """Who is better, by how much, and what the run cannot tell."""
        return "\n".join(frames.verdicts(self._having(metric), metric, focus, level))

    def report(
        self, path: str | Path = "report.html", metric: str | None = None, force: bool = False
    ) -> Path:
        """Write the report, one HTML file that works offline. A folder gets an `index.html`."""
        path = Path(path).expanduser()
        path = path / "index.html" if path.is_dir() else path
        write_report(self._having(metric), metric, path, force)
        return path

    def export(self, folder: str | Path, metric: str | None = None, force: bool = False) -> list[Path]:
        """Write the report's tables as LaTeX, Markdown and CSV, and its figures as SVG and PDF."""
        return write_exports(self._having(metric), metric, Path(folder).expanduser(), force)

    def with_metrics(self, *names: str, plugins: Plugins = ()) -> "Results":
        """These results with more metrics, computed from the stored predictions. The first one ranks."""
        registry = registry_for(plugins)

        def is_new(name: str) -> bool:
            """One from a plugin file that is named again may have been edited."""
            entry = registry.find(name, "metric")
            return name not in self.metrics or (entry is not None and Path(entry.plugin) in registry.files)

        new = {name: registry.get(name, "metric").load() for name in names if is_new(name)}
        chosen = {name: new.get(name) or self.metrics[name] for name in names}
        if unstored := [name for name, metric in new.items() if "concept" in metric.needs]:
            raise InputError(
                f"The metric {unstored[0]} needs the data's generator, which results do not hold. "
                f"Repeat the run with -m {unstored[0]}: folds that are stored are not fitted again."
            )
        records = rescored(self, new) if new else self.records
        return replace(self, records=records, metrics=chosen | self.metrics | chosen)

    def _having(self, metric: str | None) -> "Results":
        return self if metric is None or metric in self.metrics else self.with_metrics(metric)

    def __str__(self) -> str:
        text = io.StringIO()
        show(self, Console(file=text, width=100, color_system=None, force_jupyter=False))
        return text.getvalue().strip()

    def _repr_html_(self) -> str:
        return notebook_view(self)


def read_results(
    folder: str | Path, *others: str | Path, run: int | Sequence[int] | None = None, plugins: Plugins = ()
) -> Results:
    """The latest run in a folder that `compare(out=...)` or `milbench run` wrote, or its `run`-th, from 1.

    Several folders, or a list of runs, are joined by data and split. Nothing is fitted.
    """
    return Results.of(read_runs([folder, *others], run, plugins))
