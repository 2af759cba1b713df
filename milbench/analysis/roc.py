"""ROC curves of bags and of instances, averaged over folds.

Each fold's model scores on a scale of its own, so curves are averaged, and scores are not pooled.
"""

import math
from dataclasses import dataclass

import numpy as np

from milbench.analysis.pooling import Tested, pool
from milbench.analysis.trials import Trials
from milbench.arrays import Array, Floats, Ints, run_positions
from milbench.data.dataset import UNKNOWN

LIMIT = 100_000
"""Once this many bags or instances are in, later folds are left out."""
FALSE_POSITIVE_RATES = np.linspace(1e-6, 1 - 1e-6, 101)


@dataclass(frozen=True)
class Roc:
    true_positive_rates: Floats
    """At each of `FALSE_POSITIVE_RATES`."""
    area: float


def mean_roc(positive: Array, scores: Floats, folds: Ints) -> Roc | None:
    """The mean of the curves of the folds that hold both classes."""
    positives, negatives = np.bincount(folds, positive), np.bincount(folds, ~positive)
    usable = (positives > 0) & (negatives > 0)
    if not usable.any():
        return None
    order = np.lexsort((-scores, folds))
    order = order[usable[folds[order]]]
    positive, scores, folds = positive[order], scores[order], folds[order]
    ends = np.append((scores[1:] != scores[:-1]) | (folds[1:] != folds[:-1]), True)
    # All curves in one pass: that of the i-th fold runs from (i, i) to (i + 1, i + 1).
    x = np.append(0, np.cumsum(~positive / negatives[folds])[ends])
    y = np.append(0, np.cumsum(positive / positives[folds])[ends])
    starts = np.arange(np.count_nonzero(usable))
    rates = np.interp(starts[:, None] + FALSE_POSITIVE_RATES, x, y).mean(axis=0) - starts.mean()
    return Roc(rates, float(np.trapezoid(y, x) / len(starts) - starts.mean()))


def bag_roc(trials: Trials, row: int) -> Roc | None:
    """With more than two classes, the mean of each against the rest."""
    parts = trials.tested(row)
    parts = _first(parts, [len(test) for test, _ in parts])
    if not parts or (joined := pool(parts))[1].scores is None:
        return None
    labels, scores = trials.data.labels[joined[0]], np.asarray(joined[1].scores)
    folds = _fold_numbers(trials, [len(test) for test, _ in parts])
    if scores.ndim == 1:
        return mean_roc(labels == 1, scores, folds)
    classes = np.arange(scores.shape[1])
    return mean_roc(
        (labels[:, None] == classes).ravel(),
        scores.ravel(),
        (folds[:, None] * len(classes) + classes).ravel(),
    )


def instance_quality(trials: Trials, row: int) -> tuple[float, float] | None:
    """The instances' AUC, and the share of bags with a witness in which the top instance is one."""
    data = trials.data
    parts = [part for part in trials.tested(row) if np.asarray(part[1].instance_scores).ndim == 1]
    if data.instance_labels is None or not parts:
        return None
    counts = [np.size(np.asarray(outcome.instance_scores)) for _, outcome in parts]
    parts = _first(parts, counts)
    test, outcome = pool(parts)
    sizes = data.offsets[test + 1] - data.offsets[test]
    labels = data.instance_labels[run_positions(data.offsets[test], sizes)]
    known, witness = labels != UNKNOWN, labels == 1
    scores = np.where(known, np.asarray(outcome.instance_scores), -np.inf)
    roc = mean_roc(witness[known], scores[known], _fold_numbers(trials, counts[: len(parts)])[known])
    starts = np.cumsum(sizes) - sizes
    top = scores == np.repeat(np.maximum.reduceat(scores, starts), sizes)
    # Where several instances tie for the top, the bag counts by the share of witnesses among them.
    hits = np.add.reduceat(top & witness, starts) / np.add.reduceat(top, starts)
    hits = hits[np.logical_or.reduceat(witness, starts)]
    return roc.area if roc else math.nan, float(hits.mean()) if len(hits) else math.nan


def is_cut_short(trials: Trials, instances: bool) -> bool:
    """Whether `LIMIT` leaves out some folds of this data set."""
    sizes = np.diff(trials.data.offsets)
    return sum(sizes[s.test].sum() if instances else len(s.test) for s in trials.splits[:-1]) >= LIMIT


def _first(parts: list[Tested], sizes: list[int]) -> list[Tested]:
    return parts[: np.searchsorted(np.cumsum(sizes), LIMIT) + 1]


def _fold_numbers(trials: Trials, sizes: list[int]) -> Ints:
    return np.zeros(sum(sizes), dtype=int) if trials.is_pooled else np.repeat(np.arange(len(sizes)), sizes)
