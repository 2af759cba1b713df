"""Who leads, by one metric: on each data set and across them.

A learner that lacks a fold of a data set ranks last there, so that failing on hard folds never pays.
"""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd

from milbench.analysis.families import families_of
from milbench.analysis.keeping import kept
from milbench.analysis.samples import Sample
from milbench.analysis.statistics import friedman, mean_of, ranks_of
from milbench.analysis.trials import Trials, trials_of
from milbench.arrays import Array, Floats, Ints
from milbench.results.records import COSTS, Run

_COUNTS = ("ok", "failed", "skipped")


class Standings:
    """A run's learners in the order of `metric`: by default the first that has any value.

    `ranked` holds the data sets that count in the overall order: those on which some learner is complete,
    except for tests of MIL assumptions, which mislead on purpose. `contenders` holds the positions of the
    learners that are complete on some data set; only they have a rank. Data sets of a task that the metric
    has no meaning for are left out.
    """

    def __init__(self, run: Run, metric: str | None = None) -> None:
        self.run, self.learners, self.trials = run, run.learners, trials_of(run)
        self.metric = metric or ranking_metrics(run)[0]
        applies = run.metrics[self.metric].applies_to
        self.trials = [trials for trials in self.trials if applies(trials.data.task.name)] or self.trials
        focus = run.provenance.get("settings", {}).get("focus")
        self.focus: str | None = focus if focus in self.learners else None
        self.sign = 1 if run.metrics[self.metric].higher_is_better else -1
        scored = [trials for trials in self.trials if self.sample(trials).complete.any()]
        self.ranked = [trials for trials in scored if trials.data.shifted is None]
        losses = -self.sign * self._rows(self.sample(trials).complete_means for trials in scored)
        self.contenders = np.flatnonzero(~np.isnan(losses).all(axis=0))
        ranks = np.full_like(losses, np.nan)
        ranks[:, self.contenders] = ranks_of(np.where(np.isnan(losses), np.inf, losses)[:, self.contenders])
        self._ranks: dict[Trials, Floats] = dict(zip(scored, ranks, strict=True))
        self.ranks = self._rows(self._ranks[trials] for trials in self.ranked)

    def _rows(self, rows: Iterable[Array]) -> Floats:
        return np.array(list(rows), dtype=float).reshape(-1, len(self.learners))

    @cached_property
    def families(self) -> list[list[int]]:
        """Positions in `ranked`. The data sets of a family count as one piece of evidence."""
        return families_of([trials.data for trials in self.ranked])

    @property
    def large_families(self) -> list[list[str]]:
        """The names in each family of more than one data set."""
        return [[self.ranked[at].name for at in family] for family in self.families if len(family) > 1]

    def by_family(self, values: Floats) -> Floats:
        """From a column for each ranked data set, each family's mean."""
        means = np.empty((len(values), len(self.families)))
        for column, family in enumerate(self.families):
            means[:, column] = mean_of(values[:, family])
        return means

    def sample(self, trials: Trials) -> Sample:
        return trials.samples[self.metric]

    def has_values(self, metric: str) -> bool:
        return any(not np.isnan(trials.samples[metric].means).all() for trials in self.trials)

    def ranks_on(self, trials: Trials) -> Floats:
        return self._ranks.get(trials, np.full(len(self.learners), np.nan))

    def order_on(self, trials: Trials) -> Ints:
        """The learners' positions, best first. Of those that are not complete, the fewest gaps go first."""
        return np.lexsort((-trials.ok.sum(axis=1), self.ranks_on(trials)))

    def contenders_of(self, order: Ints) -> Ints:
        return order[np.isin(order, self.contenders)]

    def means(self, metric: str) -> Floats:
        """A row per ranked data set and a column per learner, with NaN where the learner is not complete."""
        return self._rows(trials.samples[metric].complete_means for trials in self.ranked)

    def overall(self, metric: str) -> Floats:
        """Each learner's mean over the data sets that have this metric, or NaN if it lacks one of them."""
        return _mean_of_all(self.means(metric))

    def overall_cost(self, name: str) -> Floats:
        return _mean_of_all(self._rows(trials.costs[name] for trials in self.ranked))

    def count(self, kind: str) -> Ints:
        """Each learner's folds that are "ok", "failed" or "skipped"."""
        return np.asarray(sum(getattr(trials, kind).sum(axis=1) for trials in self.trials))

    @cached_property
    def did_not_learn(self) -> Ints:
        return np.asarray(sum(trials.did_not_learn for trials in self.trials))

    @cached_property
    def mean_ranks(self) -> Floats:
        return mean_of(self.by_family(self.ranks.T))

    @cached_property
    def firsts(self) -> Ints:
        """On how many data sets each learner has the best score, alone or not."""
        return np.asarray(
            (self.ranks == np.nanmin(self.ranks, axis=1, keepdims=True, initial=np.inf)).sum(axis=0)
        )

    @cached_property
    def order(self) -> Ints:
        """The learners' positions by mean rank; where that ties, by folds finished and then by score."""
        return np.lexsort((-self.sign * self.overall(self.metric), -self.count("ok"), self.mean_ranks))

    @cached_property
    def friedman(self) -> tuple[float, float]:
        """The statistic and the p-value, which are NaN short of two families and three learners."""
        ranks = self.by_family(self.ranks.T).T[:, self.contenders]
        return friedman(ranks_of(ranks).reshape(ranks.shape))

    def leaderboard(self) -> pd.DataFrame:
        return pd.concat(map(self._board, self.trials), ignore_index=True)

    def _board(self, trials: Trials) -> pd.DataFrame:
        means = {metric: sample.means for metric, sample in trials.samples.items()}
        columns = (
            {"dataset": trials.name, "learner": self.learners, **means, "rank": self.ranks_on(trials)}
            | {f"{metric}_margin": sample.margins for metric, sample in trials.samples.items()}
            | {f"{metric}_low": sample.low for metric, sample in trials.samples.items()}
            | {f"{metric}_high": sample.high for metric, sample in trials.samples.items()}
            | trials.costs
            | {kind: getattr(trials, kind).sum(axis=1) for kind in _COUNTS}
            | {"one_class": trials.predicts_one_class, "did_not_learn": trials.did_not_learn}
            | {"reference": trials.reference}
        )
        return pd.DataFrame(columns | means).iloc[self.order_on(trials)]

    def ranking(self) -> pd.DataFrame:
        columns = (
            {"learner": self.learners, "mean_rank": self.mean_ranks, "firsts": self.firsts}
            | {metric: self.overall(metric) for metric in self.run.metrics}
            | {cost: self.overall_cost(cost) for cost in COSTS}
            | {kind: self.count(kind) for kind in _COUNTS}
            | {"did_not_learn": self.did_not_learn}
        )
        return pd.DataFrame(columns).iloc[self.order].reset_index(drop=True)


@kept
def standings_by(run: Run, metric: str) -> Standings:
    return Standings(run, metric)


@kept
def ranking_metrics(run: Run) -> list[str]:
    """For each task of a run, the first metric that has values; in the run's order. Most runs have one."""
    firsts: dict[str, str] = {}
    for name, metric in run.metrics.items():
        for trials in trials_of(run):
            task = trials.data.task.name
            if metric.applies_to(task) and not np.isnan(trials.samples[name].means).all():
                firsts.setdefault(task, name)
    return list(dict.fromkeys(firsts.values())) or [next(iter(run.metrics))]


def _mean_of_all(values: Floats) -> Floats:
    rows = values[~np.isnan(values).all(axis=1)]
    return np.asarray(rows.mean(axis=0)) if len(rows) else np.full(values.shape[1], np.nan)
