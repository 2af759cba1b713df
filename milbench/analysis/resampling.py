"""How much a metric depends on which bags were tested: it is measured again on parts of the test bags.

Bags of one group, and copies of a bag, are always taken or left together.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from milbench.analysis.statistics import mean_of
from milbench.arrays import Floats, Ints, spans
from milbench.metrics import Fold, Metric
from milbench.results.records import DataSummary, Record

_BLOCKS = 100
_WEIGHTS_AT_ONCE = 1 << 22
_MOST_SEEDS = 5
"""More seeds would hardly lower the part of the error that comes from the test bags."""


def reads_only_bags(metric: Metric) -> bool:
    return set(metric.needs) <= {"scores", "probabilities"}


def units_of(data: DataSummary, test: Ints) -> Ints:
    """For each test bag, the number of its unit, from 0 up."""
    return np.arange(len(test)) if data.units is None else np.unique(data.units[test], return_inverse=True)[1]


def _on_resamples(metric: Metric, data: DataSummary, record: Record, weights: Floats) -> Floats:
    """The metric for each row of `weights`, which says how often each test bag counts; NaN if it has none."""
    outcome, labels = record.outcome, data.labels[record.split.test]

    def fold(chosen: Ints | slice) -> Fold:
        return Fold(
            labels[chosen],
            np.asarray(outcome.predictions)[chosen],
            None if outcome.scores is None else outcome.scores[chosen],
            len(data.classes),
            probabilities=None if outcome.probabilities is None else outcome.probabilities[chosen],
            task=data.task.name,
        )

    if metric.weighted is not None:
        values = metric.weighted(fold(slice(None)), weights)
    else:
        values = np.full(len(weights), np.nan)
        for row, counts in enumerate(weights.astype(int)):
            with suppress(Exception):  # A user's metric may need more than these few bags hold.
                values[row] = metric.measure(fold(np.repeat(np.arange(len(counts)), counts)))
    return np.where(np.isfinite(values), values, np.nan)


def jackknife_blocks(
    data: DataSummary, records: Sequence[Sequence[Record]], values: Floats, metric: Metric
) -> Floats:
    """Each fold's value spread over blocks of its test bags, as Tukey's pseudo-values.

    `records` and `values` have a row for each learner and a column for each fold. The result has the same row
    means, and a column for each block. For accuracy and blocks of one bag, it says who got each bag right.
    """
    parts, rng = [], np.random.default_rng(0)
    for fold, column in enumerate(values.T):
        test = records[0][fold].split.test
        units = units_of(data, test)
        count = min(int(units.max()) + 1, _BLOCKS // values.shape[1])
        blocks = (rng.permutation(units.max() + 1) % count)[units]
        without = np.full((len(values), count), np.nan)
        for part in _few_at_a_time(count if count > 1 else 0, len(test)):
            weights = (blocks != np.arange(count)[part, None]).astype(float)
            without[:, part] = [_on_resamples(metric, data, row[fold], weights) for row in records]
        if np.isnan(without).any():  # One block holds all of a class, so the fold stays whole.
            parts.append(column[:, None])
        else:
            parts.append(
                (column[:, None] + (count - 1) * (without.mean(axis=1, keepdims=True) - without)) / count
            )
    joined = np.hstack(parts)
    return np.asarray(joined * joined.shape[1] / values.shape[1])


def bootstrap_draws(data: DataSummary, records: Sequence[Sequence[Record]], metric: Metric) -> Floats:
    """The metric on resamples of one test set: a row for each learner, whose records are its seeds."""
    test = next(row[0].split.test for row in records if row)
    units = units_of(data, test)
    count, rng = int(units.max()) + 1, np.random.default_rng(0)
    draws = np.full((len(records), 400 if len(test) <= 1000 else 200, _MOST_SEEDS), np.nan)
    for part in _few_at_a_time(draws.shape[1], len(test)):
        drawn = rng.integers(count, size=(part.stop - part.start, count))
        weights = np.array([np.bincount(row, minlength=count)[units] for row in drawn], dtype=float)
        for row, seeds in enumerate(records):
            for seed, record in enumerate(seeds[:_MOST_SEEDS]):
                draws[row, part, seed] = _on_resamples(metric, data, record, weights)
    return mean_of(draws)


def _few_at_a_time(resamples: int, bags: int) -> list[slice]:
    return spans(0, resamples, max(_WEIGHTS_AT_ONCE // bags, 1))
