"""One run, ranked by each of its metrics and on each of its test sets."""

from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from milbench.analysis import frames
from milbench.analysis.caveats import caveats
from milbench.analysis.keeping import kept
from milbench.analysis.leaderboard import ranking_metrics, standings_by
from milbench.analysis.trials import Trials, trials_of
from milbench.analysis.views import by_group
from milbench.errors import InputError
from milbench.report.boards import description
from milbench.report.origins import unlike_times
from milbench.report.pairs import Pairs
from milbench.results.records import DataSummary, Run


class Rankings:
    """A metric ranks only the data sets whose task it applies to."""

    def __init__(self, run: Run, metric: str | None = None) -> None:
        self.run, self.trials = run, {trials.name: trials for trials in trials_of(run)}
        self.metric = metric or ranking_metrics(run)[0]
        measured = [name for name in run.metrics if self.by(name).standings.has_values(name)]
        self.metrics = list(dict.fromkeys([self.metric, *measured]))

    def by(self, metric: str | None = None, dataset: str | None = None) -> Pairs:
        """Where the metric has no meaning for the data set, its task's own metric takes over."""
        metric = metric or self.metric
        if dataset:
            candidates = [metric, *ranking_metrics(self.run), *self.run.metrics]
            task = self.run.datasets[dataset].task.name
            metric = next(name for name in candidates if self.run.metrics[name].applies_to(task))
        return _pairs(self.run, metric)

    def covering(self, metric: str | None = None) -> list[Pairs]:
        """The rankings that it takes to cover every data set: one, unless the run mixes tasks."""
        return list(dict.fromkeys(self.by(metric, name) for name in [None, *self.trials]))

    def verdict(self, metric: str | None = None) -> list[str]:
        metrics = (pairs.standings.metric for pairs in self.covering(metric))
        return [paragraph for name in metrics for paragraph in frames.verdicts(self.run, name)]

    def caveats(self, metric: str | None = None) -> list[str]:
        found = [sentence for pairs in self.covering(metric) for sentence in caveats(pairs.standings)]
        return list(dict.fromkeys(found + unlike_times(self.run)))

    @cached_property
    def test_sets(self) -> dict[str, "TestSet"]:
        """By title: each data set's own test bags and its cohorts, and the same by patient."""
        found: dict[str, TestSet] = {}
        for cohort, run in frames.by_test_set(self.run).items():
            rankings, suffix = (Rankings(run, self.metric), f", cohort {cohort}") if cohort else (self, "")
            found |= {
                name + suffix: TestSet(rankings, name, "bags", bool(cohort)) for name in rankings.trials
            }
            if grouped := [name for name in rankings.trials if _has_patients(run.datasets[name])]:
                with suppress(InputError):  # Another data set's groups have no label of their own.
                    pooled = Rankings(by_group(run), self.metric)
                    found |= {
                        f"{name}{suffix}, by group": TestSet(pooled, name, "groups", bool(cohort))
                        for name in grouped
                    }
        return found

    @cached_property
    def subgroups(self) -> pd.DataFrame:
        has_any = any(data.bag_data for data in self.run.datasets.values())
        return frames.subgroups(self.run) if has_any else pd.DataFrame()

    def head_to_head(self, metric: str) -> list[tuple[str, dict[str, Any]]]:
        """The pairs' texts across the data sets, then on each test set that the metric ranks."""
        pairs = self.by(metric)
        found = [] if pairs.widest_scope else [("Across data sets", pairs.texts(None))]
        for title, test_set in self.test_sets.items():
            pairs = test_set.rankings.by(metric)
            if test_set.trials in pairs.standings.ranked:
                found.append((title, pairs.texts(test_set.dataset)))
        return found


class TestSet(NamedTuple):
    rankings: Rankings
    dataset: str
    unit: str
    is_cohort: bool

    @property
    def trials(self) -> Trials:
        return self.rankings.trials[self.dataset]

    @property
    def description(self) -> str:
        return description(self.trials, self.unit, self.is_cohort)

    @property
    def pairs(self) -> Pairs:
        return self.rankings.by(dataset=self.dataset)


@kept
def _pairs(run: Run, metric: str) -> Pairs:
    return Pairs(standings_by(run, metric))


def _has_patients(data: DataSummary) -> bool:
    """Whether some groups hold several bags, and each has one label."""
    groups = [] if data.groups is None else data.groups.tolist()
    return len(set(zip(groups, data.labels.tolist(), strict=False))) == len(set(groups)) < len(groups)
