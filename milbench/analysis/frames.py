"""The tables that `Results` gives, for a run of any tasks, with its cohorts."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from milbench.analysis.keeping import kept
from milbench.analysis.leaderboard import Standings, ranking_metrics, standings_by
from milbench.analysis.pairwise import ACROSS, ROPE, RUN_FOCUS, pairwise_of
from milbench.analysis.trials import trials_of
from milbench.analysis.verdict import verdict
from milbench.analysis.views import by_group, datasets_as_rivals, of_bags
from milbench.errors import InputError
from milbench.parameters import check_value
from milbench.results.records import OWN_BAGS, Run


def by_test_set(run: Run, level: str = "bag") -> dict[str, Run]:
    """The run by cohort, where "" stands for the data's own test bags."""
    check_value("The results", "level", level, "bag", "group")
    views = _cohorts(run)
    if level == "bag":
        return views
    return {name: by_group(view) if not name or _has_groups(view) else view for name, view in views.items()}


@kept
def _cohorts(run: Run) -> dict[str, Run]:
    return {name: run.of_cohort(name) for name in (OWN_BAGS, *run.cohorts)}


def _has_groups(run: Run) -> bool:
    return any(data.groups is not None for data in run.datasets.values())


def standings_of(run: Run, metric: str | None) -> list[Standings]:
    """By the metric or, without one, by each task's own."""
    return [standings_by(run, name) for name in ([metric] if metric else ranking_metrics(run))]


def _by_cohort(run: Run, level: str, table: Callable[[Run], list[pd.DataFrame]]) -> pd.DataFrame:
    """Where there are cohorts, their rows follow, and a column names each."""
    views = by_test_set(run, level)
    parts = [part.assign(cohort=name) for name, view in views.items() for part in table(view)]
    joined = pd.concat(parts, ignore_index=True)
    cohorts = joined.pop("cohort")
    if len(views) > 1:
        joined.insert(1, "cohort", cohorts)
    return joined


def _by_task(run: Run, metric: str | None, table: Callable[[Standings], pd.DataFrame]) -> list[pd.DataFrame]:
    """A data set that the metrics of two tasks apply to, as grades may be, keeps the rows of the first."""
    parts, done = [], set[str]()
    for standings in standings_of(run, metric):
        part = table(standings)
        parts.append(part[~part["dataset"].isin(done)])
        done |= {trials.name for trials in standings.trials} - {ACROSS}
    return parts


def leaderboard(run: Run, metric: str | None = None, level: str = "bag") -> pd.DataFrame:
    return _by_cohort(run, level, lambda view: _by_task(view, metric, _board))


def _board(standings: Standings) -> pd.DataFrame:
    pairwise = pairwise_of(standings, focus=None)
    orders = [(trials.name, standings.order_on(trials)) for trials in standings.trials]
    intervals = np.hstack([np.array(pairwise.rank_interval(name))[:, order] for name, order in orders])
    return _with_rank_interval(standings.leaderboard(), "rank", intervals)


def ranking(run: Run, metric: str | None = None, level: str = "bag") -> pd.DataFrame:
    def table(standings: Standings) -> pd.DataFrame:
        intervals = np.array(pairwise_of(standings, focus=None).rank_interval())[:, standings.order]
        return _with_rank_interval(standings.ranking(), "mean_rank", intervals)

    every = standings_of(by_test_set(run, level)[OWN_BAGS], metric)
    if len(every) == 1:
        return table(every[0])
    return pd.concat(
        [table(standings).assign(ranked_by=standings.metric) for standings in every], ignore_index=True
    )


def _with_rank_interval(table: pd.DataFrame, after: str, intervals: np.ndarray) -> pd.DataFrame:
    place = list(table.columns).index(after)
    table.insert(place + 1, "rank_low", intervals[0])
    table.insert(place + 2, "rank_high", intervals[1])
    return table


def pairs(
    run: Run, metric: str | None = None, rope: float = ROPE, focus: str | None = RUN_FOCUS, level: str = "bag"
) -> pd.DataFrame:
    """Where the tasks have their own metrics, `ranked_by` tells their rows across data sets apart."""

    def table(standings: Standings) -> pd.DataFrame:
        frame = pairwise_of(standings, focus, rope).frame()
        return frame.assign(ranked_by=standings.metric) if len(standings_of(run, metric)) > 1 else frame

    return _by_cohort(run, level, lambda view: _by_task(view, metric, table))


def data_pairs(run: Run, metric: str | None = None, rope: float = ROPE, level: str = "bag") -> pd.DataFrame:
    """For each learner, data sets with the same bags: the same slides through two extractors, say."""
    if not datasets_as_rivals(run):
        raise InputError(
            'of="data" compares data sets that have the same bag ids in the same order, the same labels and '
            "the same groups, so that they get the same folds. No two of these do."
        )

    def tables(view: Run) -> list[pd.DataFrame]:
        found = []
        for rivals in datasets_as_rivals(view):
            pooled = by_group(rivals) if level == "group" and _has_groups(rivals) else rivals
            frame = pairwise_of(standings_of(pooled, metric)[0], None, rope).frame()
            found.append(frame[frame["dataset"] != ACROSS].rename(columns={"dataset": "learner"}))
        return found

    check_value("The results", "level", level, "bag", "group")
    return _by_cohort(run, "bag", tables)


@kept
def subgroups(run: Run) -> pd.DataFrame:
    """Each metric with its interval, for each value of each column that the run was given as `by`."""
    parts = []
    for cohort, view in by_test_set(run).items():
        for name, data in view.datasets.items():
            for column, values in data.bag_data.items():
                for value in sorted(set(values)):
                    for part in _subgroup(of_bags(view, name, np.array(values) == value)):
                        place = {"dataset": name, "cohort": cohort, "by": column, "value": value}
                        parts.append(pd.DataFrame(place | part))
    if not parts:
        raise InputError(
            "These results have no subgroups. Run them with by=, naming a column such as the site."
        )
    return pd.concat(parts, ignore_index=True)


def _subgroup(run: Run) -> list[dict[str, object]]:
    """Its columns, unless none of its bags was tested."""
    found = []
    for trials in trials_of(run):
        tested = np.unique(np.concatenate([split.test for split in trials.splits]))
        columns: dict[str, object] = {"learner": run.learners, "bags": len(tested)}
        for metric, sample in trials.samples.items():
            columns |= {
                metric: sample.complete_means,
                f"{metric}_low": sample.low,
                f"{metric}_high": sample.high,
            }
        found.append(columns)
    return found


def verdicts(
    run: Run, metric: str | None = None, focus: str | None = RUN_FOCUS, level: str = "bag"
) -> list[str]:
    """The paragraphs of the verdict for each task, and then for each cohort."""
    paragraphs = []
    for cohort, view in by_test_set(run, level).items():
        for standings in standings_of(view, metric):
            found = verdict(pairwise_of(standings, focus))
            paragraphs += [f"On the cohort {cohort}: {found[0]}", *found[1:]] if cohort else found
    return paragraphs
