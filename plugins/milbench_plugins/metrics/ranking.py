"""Metrics of the order of scores. They never fall back on predicted labels."""

import numpy as np

from milbench import Fold
from milbench.toolkit import Array, Floats, ranking_quality
from milbench_plugins.metrics.declare import metric, weighted_metric
from milbench_plugins.metrics.weights import mean_of_known, weight_below


def _average_precision(positives: Floats, negatives: Floats) -> float:
    hits = len(positives) - positives.searchsorted(positives, "left")
    false_alarms = len(negatives) - negatives.searchsorted(positives, "left")
    return float(np.mean(hits / (hits + false_alarms)))


def _area(positive: Array, scores: Floats, weights: Floats) -> Floats:
    ours, theirs = weights.compress(positive, axis=1), weights.compress(~positive, axis=1)
    wins = np.vecdot(ours, weight_below(scores[positive], scores[~positive], theirs))
    return np.asarray(wins / (ours.sum(axis=1) * theirs.sum(axis=1)))


@weighted_metric("scores")
def auc(fold: Fold, weights: Floats) -> Floats:
    """Area under the ROC curve of the bags' scores."""
    scores = np.asarray(fold.scores)
    if scores.ndim == 1:
        return _area(fold.labels == 1, scores, weights)
    areas = [_area(fold.labels == label, column, weights) for label, column in enumerate(scores.T)]
    return mean_of_known(np.column_stack(areas))


@metric("scores")
def average_precision(fold: Fold) -> float:
    """The mean of the precision at each positive bag's score."""
    return ranking_quality(fold.labels, np.asarray(fold.scores), _average_precision)


@metric("instance_labels", "instance_scores", tasks=None)
def instance_auc(fold: Fold) -> float:
    """Area under the ROC curve of the instances' scores."""
    return ranking_quality(np.asarray(fold.instance_labels), np.asarray(fold.instance_scores))
