"""The report's tables of learners, worded once for the terminal, the page and the exports."""

import math

import numpy as np
import pandas as pd

from milbench.analysis.assumptions import EXPLANATION, verdict_table
from milbench.analysis.details import chosen_settings, hard_bags
from milbench.analysis.leaderboard import Standings
from milbench.analysis.roc import LIMIT, instance_quality, is_cut_short
from milbench.analysis.trials import Trials, trials_of
from milbench.analysis.wording import number_style, spelt
from milbench.arrays import Floats, Ints
from milbench.phrases import counted, first_few, listed
from milbench.report.pairs import Pairs
from milbench.report.table import MISSING, Cell, Table, Tone, number
from milbench.results.records import Run

FAILURES = ("error", "crash", "timeout", "memory")
REMARKS = {"Learners' notes": ("ok",), "Skipped": ("skipped",), "Failures": FAILURES}
Columns = list[tuple[str, list[Cell]]]
"""Headings, each with a cell for every learner in the run's order."""
_MOST_HARD_BAGS = 10
_SUBGROUP = ["dataset", "cohort", "by", "value", "bags"]


def description(trials: Trials, unit: str = "bags", is_cohort: bool = False) -> str:
    """The size of a data set, and how it was split."""
    data, first = trials.data, trials.splits[0]
    repeats = trials.splits[-1].repeat + 1
    times = f" repeated {repeats} times" if repeats > 1 else ""
    protocol = {
        "k-fold": f"{len(trials.splits) // repeats}-fold cross-validation{times}",
        "leave-one-out": f"leave-one-out in {len(trials.splits):,} folds",
        "hold-out": f"hold-out of {len(first.test):,}{times}",
        "fresh": f"{len(first.train):,} to train and {len(first.test):,} to test, on new bags{times}",
        "given": counted(len(trials.splits), "given split"),
    }[data.protocol]
    classes = f" in {len(data.classes)} classes" if len(data.classes) > 2 else ""
    if is_cohort:
        protocol = f"each scored by {counted(len(trials.splits), 'model')}"
    return f"{len(data.labels):,} {unit}{classes}, {protocol}"


def dataset_board(pairs: Pairs, trials: Trials, brief: bool = False) -> Table:
    """`brief` keeps to what fits a terminal: one interval, and one time."""
    standings, columns = pairs.standings, Columns()
    for metric in _metrics(standings, [trials]):
        with_intervals = not brief or metric == standings.metric
        columns.append((_heading(standings, metric), _scores(standings, trials, metric, with_intervals)))
    if not brief:
        columns.append(_rank_intervals(pairs, trials.name))
    columns += _costs(trials.costs, brief) + _flags(standings, [trials])
    note = (
        "Means with their 95% intervals. The best is bold, and one in brackets lacks folds. "
        "Costs are per fold."
    )
    return _by_learner(standings.learners, standings.order_on(trials), columns, "" if brief else note)


def overall_board(pairs: Pairs, brief: bool = False) -> Table:
    standings = pairs.standings
    columns: Columns = [("mean rank", _marked(standings.mean_ranks, -1, ".2f")), _rank_intervals(pairs, None)]
    if not brief:
        columns.append(("first on", [number(count, "d") for count in standings.firsts]))
    for metric in _metrics(standings, standings.ranked):
        means = standings.overall(metric)
        columns.append(
            (_heading(standings, metric), _marked(means, _sign(standings, metric), number_style(means)))
        )
    costs = {name: standings.overall_cost(name) for name in standings.trials[0].costs}
    columns += _costs(costs, brief) + _flags(standings, standings.trials)
    note = (
        f"Ranked by {spelt(standings.metric)} on each of {len(standings.ranked)} data sets; a family counts "
        "once. Scores are means over them, or a dash if the learner lacks a fold. Costs are per fold."
    )
    return _by_learner(standings.learners, standings.order, columns, "" if brief else note)


def leaderboard(pairs: Pairs) -> Table:
    """The one table that sums up a run."""
    scope = pairs.widest_scope
    return dataset_board(pairs, pairs.trials[scope]) if scope else overall_board(pairs)


def metric_by_dataset(standings: Standings, with_intervals: bool) -> Table:
    """The table that papers print: a row per learner and a column per data set."""
    columns = [(t.name, _scores(standings, t, standings.metric, with_intervals)) for t in standings.trials]
    intervals = " with its 95% interval" if with_intervals else ""
    note = f"Mean {spelt(standings.metric)}{intervals}. A mean in brackets lacks folds."
    return _by_learner(standings.learners, standings.order, columns, note)


def assumptions(run: Run) -> Table:
    frame = verdict_table(run)
    tones: dict[str, Tone] = {"pass": "good", "fail": "bad"}
    rows = (
        [name, *(Cell(text, tone=tones.get(text.partition(" ")[0], "")) for text in texts)]
        for name, *texts in frame.itertuples(index=False)
    )
    return Table(list(frame.columns), rows, EXPLANATION)


def subgroups(frame: pd.DataFrame, metric: str) -> Table:
    """From `Results.subgroups`: a row for each value, and a column for each learner."""
    if metric not in frame:
        return Table([], [])
    rows, style = [], number_style(frame[metric].to_numpy())
    for (data, cohort, by, value, bags), part in frame.groupby(_SUBGROUP, sort=False, dropna=False):
        figures = part[[metric, f"{metric}_low", f"{metric}_high"]].to_numpy()
        cells = [_with_interval(mean, low, high, style, "", False) for mean, low, high in figures]
        rows.append(
            [f"{data}, cohort {cohort}" if cohort else data, f"{by} = {value}", number(bags, ",d"), *cells]
        )
    note = f"Mean {spelt(metric)} with its 95% interval, from the folds' predictions taken together."
    return Table(["data set", "subgroup", "bags", *frame["learner"].unique()], rows, note, keys=2)


def tuned_settings(run: Run) -> Table:
    rows = []
    for trials in trials_of(run):
        for row, learner in enumerate(run.learners):
            if chosen := chosen_settings(trials, row).most_common():
                texts = [f"{setting} ({counted(count, 'fold')})" for setting, count in chosen]
                rows.append([trials.name, learner, first_few(texts, "; ", 3)])
    note = "Each fold chose its setting from its own training bags."
    return Table(["data set", "learner", "chosen settings"], rows, note, keys=2)


def instance_board(trials: Trials) -> Table:
    """Empty unless the data set labels its instances and some learner scores them."""
    found = [instance_quality(trials, row) for row in range(len(trials.learners))]
    areas, hits = np.array([quality or (math.nan, math.nan) for quality in found]).T
    order = np.array([row for row in np.argsort(-areas, kind="stable") if found[row]], dtype=int)
    columns = [
        ("instance AUC", _marked(areas, 1, ".3f")),
        ("top instance is a witness", _marked(hits, 1, ".1%")),
    ]
    note = "Does a learner score highest the witnesses, the instances that make a bag positive?"
    if others := [name for name, quality in zip(trials.learners, found, strict=True) if not quality]:
        note += f" No instance scores: {listed(others, 8)}."
    if is_cut_short(trials, True):
        note += f" Folds after the first {LIMIT:,} tested instances are left out."
    return _by_learner(trials.learners, order, columns, note)


def hard_bag_board(trials: Trials) -> Table:
    if not trials.data.task.has_classes:
        return Table([], [])
    data, hard = trials.data, hard_bags(trials)
    rows = (
        [
            str(bag) if data.bag_ids is None else data.bag_ids[bag],
            data.classes[data.labels[bag]],
            number(data.offsets[bag + 1] - data.offsets[bag], ",d"),
            Cell(f"{wrong} of {hard.learners}", wrong),
            number(rate, ".0%"),
        ]
        for bag, wrong, rate in zip(hard.bags[:_MOST_HARD_BAGS], hard.wrong, hard.error_rates, strict=False)
    )
    note = (
        f"Most learners get {counted(len(hard.bags), 'bag')} wrong; check the labels of these, the worst. "
        "Learners that predict one class are not counted. A bag with no name goes by its position, from 0."
    )
    return Table(["bag", "class", "instances", "learners wrong", "predictions wrong"], rows, note)


def data_board(run: Run) -> Table:
    rows: list[list[Cell | str]] = []
    for trials in trials_of(run):
        data = trials.data
        sizes = number(data.offsets[-1], ",d"), number(data.n_features, ",d")
        rows.append(
            [trials.name, description(trials), *sizes, data.credit or MISSING, data.licence or MISSING]
        )
    return Table(["data set", "splits", "instances", "features", "credit", "licence"], rows)


def _by_learner(learners: list[str], order: Ints, columns: Columns, note: str) -> Table:
    rows = ([learners[row], *(cells[row] for _, cells in columns)] for row in order)
    return Table(["learner", *(heading for heading, _ in columns)], rows, note)


def _metrics(standings: Standings, datasets: list[Trials]) -> list[str]:
    """Those that apply to one of the data sets, with the one that ranks first."""
    tasks = {trials.data.task.name for trials in datasets}
    applying = [name for name, metric in standings.run.metrics.items() if any(map(metric.applies_to, tasks))]
    return list(dict.fromkeys([standings.metric, *applying]))


def _rank_intervals(pairs: Pairs, scope: str | None) -> tuple[str, list[Cell]]:
    ends = zip(*pairs.unfocused.rank_interval(scope), strict=True)
    return "rank interval", [Cell(f"{best:g} to {worst:g}", best).or_dash() for best, worst in ends]


def _sign(standings: Standings, metric: str) -> int:
    return 1 if standings.run.metrics[metric].higher_is_better else -1


def _heading(standings: Standings, metric: str) -> str:
    return f"{metric} (lower is better)" if _sign(standings, metric) < 0 else metric


def _marked(values: Floats, sign: int, style: str) -> list[Cell]:
    """Cells for these numbers. The best of several is bold, and so is any that reads the same."""
    best = format(sign * np.nanmax(sign * values, initial=-np.inf), style) if len(values) > 1 else ""
    return [number(value, style, "best" if format(value, style) == best else "") for value in values]


def _scores(standings: Standings, trials: Trials, metric: str, with_intervals: bool) -> list[Cell]:
    sample = trials.samples[metric]
    style = number_style(sample.means)
    cells = _marked(sample.complete_means, _sign(standings, metric), style)
    is_symmetric = np.allclose(sample.high - sample.means, sample.means - sample.low, equal_nan=True)
    for row, (mean, low, high) in enumerate(zip(sample.means, sample.low, sample.high, strict=True)):
        if not sample.complete[row] and not math.isnan(mean):
            # Its value stays NaN, so that sorting the column does not put it first either.
            cells[row] = Cell(f"({mean:{style}})", math.nan, "muted", "The mean of some folds only")
        elif with_intervals:
            cells[row] = _with_interval(mean, low, high, style, cells[row].tone, is_symmetric)
    return cells


def _with_interval(mean: float, low: float, high: float, style: str, tone: Tone, is_symmetric: bool) -> Cell:
    interval = f"± {high - mean:{style}}" if is_symmetric else f"({low:{style}} to {high:{style}})"
    if math.isnan(mean + low):
        return number(mean, style, tone)
    return Cell(f"{mean:{style}} {interval}", mean, tone)


def _costs(costs: dict[str, Floats], brief: bool) -> Columns:
    fit, predict = costs["fit_seconds"], costs["predict_seconds"]
    times = {"time": fit + predict} if brief else {"fit": fit, "predict": predict}
    columns = [(name, [_duration(value) for value in values]) for name, values in times.items()]
    if not brief:
        columns.append(("peak MB", [number(value, ",.0f") for value in costs["peak_mb"]]))
    return columns


def _duration(seconds: float) -> Cell:
    value, unit = (1000 * seconds, "ms") if seconds < 0.9995 else (seconds, "s")
    style = ".1f" if value < 9.95 else ",.0f"
    return Cell("< 0.1 ms" if seconds < 1e-4 else f"{value:{style}} {unit}", seconds).or_dash()


def _flags(standings: Standings, datasets: list[Trials]) -> Columns:
    """A column of what to know about each learner's folds, if there is anything."""
    cells = []
    for row in range(len(standings.learners)):
        counts = {
            "failed": sum(trials.failed[row].sum() for trials in datasets),
            "skipped": sum(trials.skipped[row].sum() for trials in datasets),
        }
        flags = [f"{count} {what}" for what, count in counts.items() if count]
        if unlearnt := sum(trials.did_not_learn[row] for trials in datasets):
            flags.append(f"did not learn in {unlearnt} of {sum(t.ok[row].sum() for t in datasets)} folds")
        flags += sorted({f"reference {t.reference[row]}" for t in datasets if t.reference[row]})
        if all(trials.predicts_one_class[row] for trials in datasets):
            flags.append("one class")
        cells.append(Cell(", ".join(flags), tone="bad" if counts["failed"] else "muted"))
    return [("notes", cells)] if any(cell.text for cell in cells) else []
